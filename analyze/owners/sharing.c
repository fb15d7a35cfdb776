#include "analyze/owners/sharing.h"

/* The nearest others that have bytes on a page, in one direction. */
struct neighbours {
    const struct instance *allocation;
    const struct instance *piece; /* of the same pool */
};

static struct neighbours neighbours_on(const struct part *parts, size_t count, size_t index,
                                       ptrdiff_t step, uint64_t page, uint64_t page_size) {
    struct instance *const self = parts[index].owner;
    struct neighbours found = {0};
    for (size_t i = index + (size_t)step; i < count && !found.allocation; i += (size_t)step) {
        const struct part *const part = &parts[i];
        if ((step < 0 ? part->address + part->bytes - 1 : part->address) - page >= page_size)
            break;
        if (part->owner->kind >= KIND_INFERRED)
            continue;
        if (root_of(part->owner) != root_of(self))
            found.allocation = part->owner;
        else if (!found.piece && part->owner != self && part->owner->parent == self->parent)
            found.piece = part->owner;
    }
    return found;
}

struct shared_pages note_neighbours(struct accounts *accounts, const struct part *parts,
                                    size_t count, size_t index, struct returns returns) {
    const uint64_t page_size = accounts->catalog->process_values.page_size;
    const struct part *const part = &parts[index];
    const uint64_t last = part->address + part->bytes - 1;
    struct shared_pages shared = {0};
    for (ptrdiff_t step = -1; step <= 1; step += 2) {
        const uint32_t trips = returns.trips[step > 0];
        if (trips == 0)
            continue;
        const uint64_t page = (step < 0 ? part->address : last) & ~(page_size - 1);
        const uint64_t bytes = MIN(last, page + page_size - 1) - MAX(part->address, page) + 1;
        const struct neighbours others = neighbours_on(parts, count, index, step, page, page_size);
        if (others.piece && returns.times > 0)
            accounts_relate(accounts, part->owner, FACT_SHARES_POOL_PAGE_WITH,
                            accounts_partner(accounts, others.piece),
                            &(struct tally){.count = returns.times,
                                            .bytes = returns.times * bytes,
                                            .peak = trips});
        if (!others.allocation)
            continue;
        shared = (struct shared_pages){shared.bytes + bytes, MAX(shared.trips, trips)};
        if (returns.times > 0)
            accounts_relate(accounts, part->owner, FACT_SHARES_PAGE_WITH,
                            accounts_partner(accounts, others.allocation),
                            &(struct tally){.count = returns.times, .peak = trips});
    }
    return shared;
}
