#include "analyze/attribute/stalls.h"

#include <stdlib.h>

enum { SHARES_SEARCHED = 8, OPEN_FAULTS_MAX = 1024 };

void stalls_finish(struct stalls *stalls) {
    stalls_close_ended(stalls, UINT64_MAX);
    for (size_t i = 0; i < stalls->faults.count; i++)
        free(stalls->faults.items[i].shares.items);
    free(stalls->faults.items);
    free(stalls->owners.items);
    free(stalls->covered_until.items);
}

struct open_fault *stalls_open(struct stalls *stalls, struct instance *owner, struct origin origin,
                               uint64_t start, uint64_t end) {
    while (stalls->covered_until.count <= origin.device)
        VECTOR_PUSH(&stalls->covered_until, 0);
    start = MAX(start, stalls->covered_until.items[origin.device]);
    if (end <= start)
        return NULL;
    stalls->covered_until.items[origin.device] = end;
    if (stalls->open_count == OPEN_FAULTS_MAX)
        stalls_close_ended(stalls, UINT64_MAX);
    if (stalls->open_count == stalls->faults.count)
        VECTOR_PUSH(&stalls->faults, (struct open_fault){0});
    stalls->first_end = stalls->open_count > 0 ? MIN(stalls->first_end, end) : end;
    struct open_fault *const fault = &stalls->faults.items[stalls->open_count++];
    fault->start = start;
    fault->end = end;
    fault->origin = origin;
    fault->owner = owner;
    fault->is_paused = stalls->ledger->is_paused;
    fault->shares.count = 0;
    owner->references++;
    return fault;
}

static struct stall_share *share_of(struct open_fault *fault, struct instance *owner,
                                    enum um_cause cause) {
    const size_t count = fault->shares.count;
    for (size_t i = count; i > 0 && count - i < SHARES_SEARCHED; i--) {
        struct stall_share *const share = &fault->shares.items[i - 1];
        if (share->owner == owner && share->cause == cause)
            return share;
    }
    if (count == fault->shares.capacity)
        fault->shares.items =
            vector_grow(fault->shares.items, &fault->shares.capacity, sizeof *fault->shares.items);
    struct stall_share *const share = &fault->shares.items[fault->shares.count++];
    share->owner = owner;
    share->cause = cause;
    share->bytes = 0;
    share->flows.present = 0;
    owner->references++;
    return share;
}

void stalls_add_bytes(struct stalls *stalls, uint32_t device, struct instance *owner,
                      enum um_cause cause, uint64_t bytes, const struct flows *flows) {
    for (size_t i = 0; i < stalls->open_count && bytes > 0; i++) {
        if (stalls->faults.items[i].origin.device != device)
            continue;
        struct stall_share *const share = share_of(&stalls->faults.items[i], owner, cause);
        share->bytes += bytes;
        for (uint32_t bits = flows->present; bits; bits &= bits - 1)
            flows_add(&share->flows, __builtin_ctz(bits), flows->bytes[__builtin_ctz(bits)]);
    }
}

const struct open_fault *stalls_latest(const struct stalls *stalls, uint32_t device) {
    for (size_t i = stalls->open_count; i-- > 0;) {
        if (stalls->faults.items[i].origin.device == device)
            return &stalls->faults.items[i];
    }
    return NULL;
}

static inline void charge(const struct stalls *stalls, const struct open_fault *fault,
                          struct instance *owner, enum um_cause cause, uint64_t time) {
    struct ledger *const ledger = stalls->ledger;
    ledger_tally(ledger, owner, fault->origin, MEASURE_STALL, cause + 1)->stall_ns += time;
    if (ledger->observer && !ledger->is_paused)
        ledger->observer->see(
            ledger->observer->context,
            &(struct observation){.kind = SEEN_STALL,
                                  .start = fault->start,
                                  .end = fault->end,
                                  .cell = ledger_cell(ledger, fault->origin, cause + 1),
                                  .instance = owner->ordinal,
                                  .stall_ns = time});
}

static void charge_address(const struct stalls *stalls, const struct open_fault *fault) {
    const uint64_t time = fault->end - fault->start;
    charge(stalls, fault, fault->owner, UM_CAUSE_FAULT, time);
    if (fault->may_be_first_touch && !fault->is_paused &&
        pages_touch_on_gpu(&usage_of(fault->owner)->pages, fault->address))
        tally_add(ledger_fact(stalls->ledger, fault->owner, fault->origin, FACT_FIRST_TOUCH),
                  &(struct tally){.count = 1, .stall_ns = time});
    if (fault->is_advised_write)
        ledger_fact(stalls->ledger, fault->owner, fault->origin, FACT_ADVISED_WRITE)->stall_ns +=
            time;
}

/* Whole nanoseconds for each owner, and the remainder to the largest. Returns the bytes that have
 * an owner. */
static uint64_t divide_time(struct stalls *stalls, const struct open_fault *fault) {
    uint64_t all_bytes = 0;
    uint64_t owned_bytes = 0;
    stalls->owners.count = 0;
    for (size_t i = 0; i < fault->shares.count; i++) {
        const struct stall_share *const share = &fault->shares.items[i];
        struct instance *const owner = share->owner;
        if (owner->position >= stalls->owners.count ||
            stalls->owners.items[owner->position].owner != owner) {
            owner->position = (uint32_t)stalls->owners.count;
            VECTOR_PUSH(&stalls->owners, (struct stall_owner){.owner = owner});
        }
        stalls->owners.items[owner->position].bytes += share->bytes;
        all_bytes += share->bytes;
        owned_bytes += owner->kind == KIND_UNATTRIBUTED ? 0 : share->bytes;
    }
    uint64_t remainder = fault->end - fault->start;
    struct stall_owner *largest = stalls->owners.items;
    for (size_t i = 0; i < stalls->owners.count; i++) {
        struct stall_owner *const owner = &stalls->owners.items[i];
        owner->time = prorate(fault->end - fault->start, owner->bytes, all_bytes);
        remainder -= owner->time;
        largest = owner->bytes > largest->bytes ? owner : largest;
    }
    largest->time += remainder;
    return owned_bytes;
}

static void charge_shares(struct stalls *stalls, const struct open_fault *fault) {
    const uint64_t owned_bytes = divide_time(stalls, fault);
    for (size_t i = 0; i < fault->shares.count; i++) {
        const struct stall_share *const share = &fault->shares.items[i];
        struct stall_owner *const owner = &stalls->owners.items[share->owner->position];
        const uint64_t time = prorate(owner->time, share->bytes, owner->bytes);
        owner->time -= time;
        owner->bytes -= share->bytes;
        charge(stalls, fault, share->owner, share->cause, time);
        /* Padding moves only because its neighbours do, so findings leave it no share. */
        for (uint32_t bits = share->flows.present; bits; bits &= bits - 1) {
            const enum fact fact = __builtin_ctz(bits);
            ledger_fact(stalls->ledger, share->owner, fault->origin, fact)->stall_ns +=
                prorate(fault->end - fault->start, share->flows.bytes[fact], owned_bytes);
        }
    }
    for (size_t i = 0; i < fault->shares.count; i++)
        ledger_release(stalls->ledger, fault->shares.items[i].owner);
}

void stalls_close_ended(struct stalls *stalls, uint64_t time) {
    const bool was_paused = stalls->ledger->is_paused;
    struct open_fault *const faults = stalls->faults.items;
    size_t kept = 0;
    stalls->first_end = UINT64_MAX;
    for (size_t i = 0; i < stalls->open_count; i++) {
        if (faults[i].end > time) {
            stalls->first_end = MIN(stalls->first_end, faults[i].end);
            if (kept++ < i) {
                const struct open_fault moved = faults[i];
                faults[i] = faults[kept - 1];
                faults[kept - 1] = moved;
            }
            continue;
        }
        stalls->ledger->is_paused = faults[i].is_paused;
        if (faults[i].shares.count == 0)
            charge_address(stalls, &faults[i]);
        else
            charge_shares(stalls, &faults[i]);
        ledger_release(stalls->ledger, faults[i].owner);
    }
    stalls->open_count = kept;
    stalls->ledger->is_paused = was_paused;
}
