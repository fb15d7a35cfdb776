/* What faults on either side have in common. */
#ifndef UM_ATTRIBUTE_ACCESS_H
#define UM_ATTRIBUTE_ACCESS_H

#include "analyze/attribute/scene.h"

static inline void note_access(struct instance *owner, pattern access) {
    root_of(owner)->accesses |= (uint8_t)(access / HOST_READS);
}

void note_access_to_page(const struct scene *scene, pattern access);

/* What only several GPUs, or ReadMostly, make of a read or a write. */
bool count_access_in_detail(struct scene *scene, struct instance *owner, struct origin origin,
                            enum side side, bool is_write, uint64_t address);

/* Call it while scene->owners holds the page. Returns whether this was a write under ReadMostly.
 * Accesses keep advice safe, so they count outside the time filter too. */
static ALWAYS_INLINE bool count_access(struct scene *scene, struct instance *owner,
                                       struct origin origin, enum side side, uint32_t access,
                                       uint64_t address) {
    if (owner->kind == KIND_UNATTRIBUTED) {
        scene->catalog.process_values.traits |=
            access == UM_ACCESS_ATOMIC ? PROCESS_HAS_STRAY_ATOMICS : 0;
        return false;
    }
    if (access == UM_ACCESS_ATOMIC)
        note_access_to_page(scene, ATOMICS);
    struct instance *const root = root_of(owner);
    if (root->first_side == SIDE_NONE)
        root->first_side = (uint8_t)side;
    if (side != root->first_side)
        root->is_initialised = true;
    if (!root->is_initialised || access == UM_ACCESS_PREFETCH)
        return false;

    const bool is_write = access == UM_ACCESS_WRITE || access == UM_ACCESS_ATOMIC;
    if (scene->owners.parts.count > 1 && owners_have_several_roots(&scene->owners))
        note_access_to_page(scene, UNKNOWN_ACCESS);
    else if (is_write)
        note_access(root, side == SIDE_HOST ? HOST_WRITES : GPU_WRITES);
    else if (access == UM_ACCESS_READ)
        note_access(root, side == SIDE_HOST ? HOST_READS : GPU_READS);
    else
        note_access(root, UNKNOWN_ACCESS);
    return (root->has_advice || scene->catalog.devices.count > 1) &&
           (is_write || access == UM_ACCESS_READ) &&
           count_access_in_detail(scene, owner, origin, side, is_write, address);
}

void observe_fault(const struct scene *scene, enum observation_kind kind,
                   const struct instance *owner, struct origin origin,
                   const struct um_event *event);

#endif
