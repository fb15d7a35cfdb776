#include "analyze/attribute/crowd.h"

#include "analyze/attribute/sharing.h"

#include <stdlib.h>

static bool is_advised(const struct accounts *accounts, const struct part *part) {
    return is_read_mostly(advised_of(&accounts->advised, root_of(part->owner)), part->address);
}

/* The number of parts that are not padding, or 0 where one of them needs a treatment of its own. */
static size_t count_alike(const struct accounts *accounts, const struct part *parts, size_t count,
                          uint64_t time) {
    const struct part *first = NULL;
    size_t alike = 0;
    for (const struct part *part = parts; part < parts + count; part++) {
        const struct instance *const owner = part->owner;
        if (owner->kind == KIND_UNATTRIBUTED)
            continue;
        first = first ? first : part;
        if (owner->kind == KIND_INFERRED || owner->born > time || owner->died != UINT64_MAX ||
            owner->kind != first->owner->kind ||
            is_advised(accounts, part) != is_advised(accounts, first))
            return 0;
        alike++;
    }
    return alike;
}

static void add_member(struct accounts *accounts, struct crowd *crowd, struct part part) {
    const size_t index = crowd->count++;
    struct member member = {root_of(part.owner), .row = accounts_row(accounts, part.owner)};
    for (size_t i = 0; i < index && member.row != 0; i++)
        member.row = crowd->members[i].row == member.row ? 0 : member.row;
    if (index == 0 || crowd->members[index - 1].root != member.root) {
        crowd->roots++;
        crowd->root_bytes += member.root->end - member.root->base;
    }
    crowd->members[index] = member;
    crowd->parts[index] = part;
    crowd->owned_bytes += part.bytes;
    crowd->pieces += part.owner->parent != NULL;
    crowd->largest = part.bytes > crowd->parts[crowd->largest].bytes ? index : crowd->largest;
    crowd->whole.kind = part.owner->kind;
    part.owner->references++;
}

static bool shares_page(struct accounts *accounts, const struct crowd *crowd, size_t index) {
    return note_neighbours(accounts, crowd->parts, crowd->count, index, (struct returns){{1, 1}, 0})
               .bytes > 0;
}

struct crowd *crowd_create(struct accounts *accounts, const struct part *parts, size_t count,
                           uint64_t base, uint64_t end, uint64_t time) {
    const size_t owned = count_alike(accounts, parts, count, time);
    if (owned < CROWD_PARTS_MIN)
        return NULL;
    struct crowd *const crowd = allocate(1, sizeof *crowd + owned * sizeof *crowd->parts);
    crowd->members = allocate(owned, sizeof *crowd->members);
    crowd->whole = (struct instance){.base = base,
                                     .end = end,
                                     .number = (uint32_t)(base / CROWD_BYTES), /* for hashes */
                                     .references = 1,
                                     .is_crowd = true,
                                     .has_history = true,
                                     .has_migrated = true};
    for (const struct part *part = parts; part < parts + count; part++) {
        if (part->owner->kind == KIND_UNATTRIBUTED)
            continue;
        crowd->is_read_mostly = is_advised(accounts, part);
        const uint64_t from = MAX(part->address, base);
        add_member(accounts, crowd,
                   (struct part){part->owner, from, MIN(part->address + part->bytes, end) - from});
    }
    crowd->first_shares_page = shares_page(accounts, crowd, 0);
    crowd->last_shares_page = shares_page(accounts, crowd, crowd->count - 1);
    return crowd;
}

static uint64_t take(uint64_t *left, uint64_t bytes, uint64_t bytes_left) {
    return take_time(left, &bytes_left, bytes);
}

/* Each member took part in all that the crowd did, and has a share of its bytes and times. */
static struct tally take_share(struct tally *left, uint64_t bytes, uint64_t bytes_left) {
    return (struct tally){.count = left->count,
                          .bytes = take(&left->bytes, bytes, bytes_left),
                          .stall_ns = take(&left->stall_ns, bytes, bytes_left),
                          .copy_ns = take(&left->copy_ns, bytes, bytes_left),
                          .peak = left->peak,
                          .gpu_wait_ns = take(&left->gpu_wait_ns, bytes, bytes_left),
                          .gpu_spared_ns = take(&left->gpu_spared_ns, bytes, bytes_left),
                          .host_wait_ns = take(&left->host_wait_ns, bytes, bytes_left),
                          .host_spared_ns = take(&left->host_spared_ns, bytes, bytes_left),
                          .hidden_ns = take(&left->hidden_ns, bytes, bytes_left)};
}

static void deal_shared_returns(struct accounts *accounts, const struct crowd *crowd, size_t index,
                                struct tally_name name, struct tally returns) {
    const struct part *const part = &crowd->parts[index];
    /* A tally can hold only a stall, where the fault came from other code than its migration. */
    const uint32_t trips = (uint32_t)MAX(returns.peak, 1);
    const struct shared_pages pages =
        note_neighbours(accounts, crowd->parts, crowd->count, index,
                        (struct returns){{trips, trips}, returns.count});
    if (pages.bytes == 0)
        return;
    const uint64_t bytes = MIN(pages.bytes, part->bytes);
    returns.bytes = part->bytes;
    struct tally shared = tally_times_of(&returns, bytes);
    shared.count = returns.count;
    shared.bytes = returns.count * bytes;
    shared.peak = returns.peak;
    tally_add(accounts_tally(accounts, part->owner, name.origin, FACT_SHARED_RETURN, name.variant),
              &shared);
}

static void deal(struct accounts *accounts, const struct crowd *crowd, size_t index,
                 struct tally_name name, struct tally share) {
    const struct member *const member = &crowd->members[index];
    struct instance *owner = crowd->parts[index].owner;
    if (name.what >= MEASURE_MIGRATION && name.what < MEASURE_SHARED_MIGRATION) {
        share.count = index == crowd->largest ? share.count : 0;
    } else if (name.what >= MEASURE_SHARED_MIGRATION && name.what < MEASURE_CPU_FAULT) {
        share.count = member->row != 0 ? share.count : 0;
    } else if (name.what == FACT_FETCHING_STEP) {
        share.count = member->fetching_steps;
        owner = member->root;
    }
    tally_add(accounts_tally(accounts, owner, name.origin, name.what, name.variant), &share);
    if (name.what == FACT_RETURN)
        deal_shared_returns(accounts, crowd, index, name, share);
}

void crowd_retire(struct accounts *accounts, struct crowd *crowd) {
    struct tallies *const tallies = accounts_take(accounts, &crowd->whole);
    const bool was_paused = accounts->is_paused;
    accounts->is_paused = false;
    uint64_t bytes_left = crowd->owned_bytes;
    for (size_t i = 0; i < crowd->count; bytes_left -= crowd->parts[i++].bytes) {
        for (size_t k = 0; k < tallies->all.count; k++) {
            struct keyed_tally *const item = &tallies->all.items[k];
            deal(accounts, crowd, i, tally_name_of(item->key),
                 take_share(&item->tally, crowd->parts[i].bytes, bytes_left));
        }
    }
    accounts->is_paused = was_paused;
    tallies_destroy(tallies);
    for (size_t i = 0; i < crowd->count; i++)
        accounts_release(accounts, crowd->parts[i].owner);
    free(crowd->members);
    free(crowd);
}
