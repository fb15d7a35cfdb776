#include "analyze/attribute/neighbours.h"

/* One of the other allocations on the root's first page, or on its last. */
static struct instance *mate_of(const struct scene *scene, const struct instance *root,
                                bool is_last) {
    void *const *const live = &scene->allocations.live;
    return is_last
               ? instance_overlapping(live, root->end,
                                      range_end(page_of(scene, root->end - 1), page_size_of(scene)))
               : instance_overlapping(live, page_of(scene, root->base), root->base);
}

bool has_page_alone(const struct scene *scene, const struct instance *root, uint64_t base,
                    uint64_t end) {
    const uint64_t first = page_of(scene, root->base), last = page_of(scene, root->end - 1);
    uint64_t from = page_of(scene, MAX(base, root->base)),
             to = page_of(scene, MIN(end, root->end) - 1);
    if (from == first && mate_of(scene, root, false))
        from += page_size_of(scene);
    return from < to || (from == to && !(to == last && mate_of(scene, root, true)));
}

static void note_mate(struct scene *scene, struct instance *owner, enum flow flow,
                      const struct instance *mate) {
    const struct origin origin = {.context = accounts_partner(&scene->accounts, mate)};
    accounts_flow(&scene->accounts, owner, origin, flow, 0)->count++;
}

void note_page_mates(struct scene *scene, const struct part *part) {
    const struct instance *const root = root_of(part->owner);
    const struct instance *const mates[] = {
        part->address == root->base ? mate_of(scene, root, false) : NULL,
        part->address + part->bytes == root->end ? mate_of(scene, root, true) : NULL};
    for (size_t i = 0; i < COUNT_OF(mates); i++) {
        if (mates[i])
            note_mate(scene, part->owner, FLOW_PAGE_MATE, mates[i]);
    }
}

void note_pool_mates(struct scene *scene, size_t index) {
    const struct part *const parts = scene->owners.parts.items;
    const struct part *const own = &parts[index];
    for (ptrdiff_t step = -1; step <= 1; step += 2) {
        const uint64_t page =
            page_of(scene, step < 0 ? own->address : own->address + own->bytes - 1);
        for (size_t i = index + (size_t)step; i < scene->owners.parts.count; i += (size_t)step) {
            if (page_of(scene, step < 0 ? parts[i].address + parts[i].bytes - 1
                                        : parts[i].address) != page)
                break;
            if (parts[i].owner != own->owner && parts[i].owner->parent == own->owner->parent) {
                note_mate(scene, own->owner, FLOW_POOL_MATE, parts[i].owner);
                break;
            }
        }
    }
}
