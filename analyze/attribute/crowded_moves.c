/* When a crowd can stand for its members in a migration, and when one forms. */
#include "analyze/attribute/pass.h"

struct candidate {
    struct pass *pass;
    const struct transfer *transfer;
};

/* What an eviction means to an allocation depends on whether the running kernel has fetched it. */
static bool is_needed_alike(const struct pass *pass, struct crowd *crowd) {
    const uint32_t step = (uint32_t)pass->catalog.process_values.kernels;
    crowd->whole.last_step = crowd->members[0].root->last_step;
    for (size_t i = 1; i < crowd->count; i++) {
        if ((crowd->members[i].root->last_step == step) != (crowd->whole.last_step == step))
            return false;
    }
    return true;
}

static bool has_one_call(const struct pass *pass, const struct instance *whole,
                         const struct um_event *event) {
    struct um_migration range = event->migration;
    range.address = whole->base;
    range.bytes = whole->end - whole->base;
    const struct hint *const hint = recent_hints_find(&pass->hints, &range, event->time);
    return !hint || hint->address == 0 ||
           (hint->address <= whole->base && whole->end <= range_end(hint->address, hint->bytes));
}

static bool moves_as_one(const void *context, struct crowd *crowd) {
    const struct candidate *const candidate = context;
    struct pass *const pass = candidate->pass;
    const enum um_cause cause = candidate->transfer->move.cause;
    return pages_are_alike(&pass->allocations.pages, crowd->whole.base, crowd->whole.end) &&
           (cause != UM_CAUSE_EVICTION || is_needed_alike(pass, crowd)) &&
           (cause != UM_CAUSE_USER_PREFETCH ||
            has_one_call(pass, &crowd->whole, candidate->transfer->event));
}

bool split_among_crowds(struct pass *pass, const struct transfer *transfer) {
    const struct um_migration *const record = &transfer->event->migration;
    return record->bytes <= TRACKED_RECORD_MAX && record->bytes <= UINT64_MAX - record->address &&
           owners_split_crowded(&pass->owners, record->address, record->bytes, moves_as_one,
                                &(struct candidate){pass, transfer});
}

static uint32_t with_shared_return(uint32_t facts, bool shares_page) {
    return facts | (uint32_t)(shares_page && facts >> FACT_RETURN & 1) << FACT_SHARED_RETURN;
}

/* A count can wrap below 0 here, until the crowd's own is dealt out. */
void count_once(struct pass *pass, const struct transfer *transfer, struct counted_part *last,
                const struct part *part, uint32_t facts) {
    const struct crowd *const crowd = part->owner->is_crowd ? crowd_of(part->owner) : NULL;
    const struct part *const first = crowd ? crowd->parts : part;
    const bool continues = last->part && last->part->owner == first->owner &&
                           last->part->address + last->part->bytes == first->address;
    const uint32_t first_facts = with_shared_return(facts, crowd && crowd->first_shares_page);
    for (uint32_t bits = continues ? first_facts & last->facts : 0; bits; bits &= bits - 1)
        accounts_tally(&pass->accounts, first->owner, transfer->origin,
                       (uint32_t)__builtin_ctz(bits), transfer->waiting == SIDE_HOST)
            ->count--;
    *last = (struct counted_part){crowd ? &crowd->parts[crowd->count - 1] : part,
                                  with_shared_return(facts, crowd && crowd->last_shares_page)};
}

void gather_crowds(struct pass *pass, const struct um_migration *record) {
    const uint64_t size = MAX(page_size_of(pass), CROWD_BYTES);
    const struct part *const parts = pass->owners.parts.items;
    const size_t count = pass->owners.parts.count;
    if (count < CROWD_PARTS_MIN || size > CROWD_BYTES_MAX || record->bytes > TRACKED_RECORD_MAX)
        return;
    size_t first = 0;
    for (uint64_t offset = -record->address % size; offset + size <= record->bytes;
         offset += size) {
        const uint64_t base = record->address + offset;
        while (first < count && parts[first].address + parts[first].bytes <= base)
            first++;
        size_t end = first;
        while (end < count && parts[end].address < base + size)
            end++;
        if (end - first >= CROWD_PARTS_MIN &&
            !instance_overlapping(&pass->allocations.crowds, base, base + size))
            allocation_map_add_crowd(&pass->allocations,
                                     crowd_create(&pass->accounts, parts + first, end - first, base,
                                                  base + size, pass->now));
    }
}
