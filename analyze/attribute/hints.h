/* Prefetch and advice calls: what they moved, and what the program has already tried. */
#ifndef UM_ATTRIBUTE_HINTS_H
#define UM_ATTRIBUTE_HINTS_H

#include "analyze/attribute/recent_hints.h"
#include "analyze/attribute/scene.h"

/* Zeroed, with `scene` set, is ready. */
struct hints {
    struct scene *scene;
    struct recent_hints recent;
    uint64_t allocation_calls; /* of an import, made after a free */
    bool has_freed;
};

void hints_finish(struct hints *hints);

/* Each call is announced while it is still ahead, and applied when its time comes. The GPU's clock
 * can run behind the host's, so its migrations can be stamped before it. */
void hints_announce_call(struct hints *hints, const struct um_event *event, struct place place);
void hints_apply_call(struct hints *hints, const struct um_event *event, struct place place);

/* The context of the call that asked for a migration, or 0. The part counts as served. */
struct context_id hints_serve(struct hints *hints, const struct um_event *event,
                              const struct part *part);

/* What an eviction probably makes room for; zeroed where that is the open fault, or unknown. */
struct room_taker {
    uint64_t address;
    struct context_id call;
    bool is_prefetch;
};
struct room_taker hints_room_taker(struct hints *hints, const struct um_event *eviction,
                                   bool is_fault_open);

#endif
