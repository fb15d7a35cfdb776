/* A GPU fault record says how long the GPU stalled, but names only one address, while the driver
 * serves many arrays in that time. So a fault stays open until its end, and collects the
 * migrations that arrive meanwhile. Its stall is then divided among their arrays by bytes. A fault
 * that moved nothing is charged to the array at its address. Where faults on one GPU overlap, the
 * shared time counts once. */
#include "analyze/cost/stalls.h"

#include "analyze/pages/moves.h"

#include <stdlib.h>

enum { SHARES_SEARCHED = 8 };

void stalls_finish(struct stalls *stalls) {
    stalls_close_ended(stalls, UINT64_MAX);
    for (size_t i = 0; i < stalls->faults.count; i++)
        free(stalls->faults.items[i].shares.items);
    free(stalls->faults.items);
    free(stalls->covered_until.items);
}

struct open_fault *stalls_open(struct stalls *stalls, struct instance *owner, struct origin origin,
                               uint64_t start, uint64_t end) {
    while (stalls->covered_until.count <= origin.gpu.number)
        VECTOR_PUSH(&stalls->covered_until, 0);
    start = MAX(start, stalls->covered_until.items[origin.gpu.number]);
    if (end <= start)
        return NULL;
    stalls->covered_until.items[origin.gpu.number] = end;
    if (stalls->open_count == OPEN_FAULTS_MAX) {
        limit_check(&stalls->accounts->catalog->passed, LIMIT_OPEN_FAULTS, true);
        stalls_close_ended(stalls, UINT64_MAX);
    }
    if (stalls->open_count == stalls->faults.count)
        VECTOR_PUSH(&stalls->faults, (struct open_fault){0});
    stalls->first_end = MIN(stalls->first_end, end);
    struct open_fault *const fault = &stalls->faults.items[stalls->open_count++];
    fault->start = start;
    fault->end = end;
    fault->origin = origin;
    fault->owner = owner;
    fault->is_paused = stalls->accounts->is_paused;
    fault->bytes = fault->shares.count = 0;
    owner->references++;
    return fault;
}

static struct stall_share *share_of(struct open_fault *fault, struct instance *owner,
                                    uint32_t circumstances) {
    const size_t count = fault->shares.count;
    for (size_t i = count; i > 0 && count - i < SHARES_SEARCHED; i--) {
        struct stall_share *const share = &fault->shares.items[i - 1];
        if (share->owner == owner && share->circumstances == circumstances)
            return share;
    }
    if (count == fault->shares.capacity)
        fault->shares.items =
            vector_grow(fault->shares.items, &fault->shares.capacity, sizeof *fault->shares.items);
    struct stall_share *const share = &fault->shares.items[fault->shares.count++];
    share->owner = owner;
    share->circumstances = circumstances;
    share->causes = 0;
    share->bytes = share->own_bytes = 0;
    share->flows.present = 0;
    owner->references++;
    return share;
}

static void add_by_cause(struct stall_share *share, enum um_cause cause, uint64_t bytes) {
    share->bytes_by_cause[cause] =
        (share->causes >> cause & 1 ? share->bytes_by_cause[cause] : 0) + bytes;
    share->causes |= 1U << cause;
}

void stalls_add_bytes(struct stalls *stalls, struct gpu_slot gpu,
                      const struct stalled_bytes *part) {
    for (size_t i = 0; i < stalls->open_count && part->bytes > 0; i++) {
        if (stalls->faults.items[i].origin.gpu.number != gpu.number)
            continue;
        struct stall_share *const share =
            share_of(&stalls->faults.items[i], part->owner, part->circumstances);
        add_by_cause(share, part->cause, part->bytes - part->prefetched_bytes);
        if (part->prefetched_bytes > 0)
            add_by_cause(share, UM_CAUSE_DRIVER_PREFETCH, part->prefetched_bytes);
        stalls->faults.items[i].bytes += part->bytes;
        share->bytes += part->bytes;
        share->own_bytes += part->own_bytes;
        for (uint32_t bits = part->flows->present; bits; bits &= bits - 1)
            flows_add(&share->flows, __builtin_ctz(bits), part->flows->bytes[__builtin_ctz(bits)]);
    }
}

const struct open_fault *stalls_latest(const struct stalls *stalls, struct gpu_slot gpu) {
    for (size_t i = stalls->open_count; i-- > 0;) {
        if (stalls->faults.items[i].origin.gpu.number == gpu.number)
            return &stalls->faults.items[i];
    }
    return NULL;
}

static void observe(const struct accounts *accounts, const struct open_fault *fault,
                    struct instance *owner, enum um_cause cause, uint64_t time) {
    accounts->observer->see(
        accounts->observer->context,
        &(struct observation){.kind = SEEN_STALL,
                              .start = fault->start,
                              .end = fault->end,
                              .cell = accounts_cell(accounts, fault->origin, cause + 1),
                              .instance = owner->number,
                              .stall_ns = time});
}

static inline void charge(const struct stalls *stalls, const struct open_fault *fault,
                          struct instance *owner, enum um_cause cause, uint64_t time) {
    struct accounts *const accounts = stalls->accounts;
    accounts_tally(accounts, owner, fault->origin, MEASURE_STALL, cause + 1)->stall_ns += time;
    if (accounts->observer && !accounts->is_paused)
        observe(accounts, fault, owner, cause, time);
}

static bool may_have_created_pages(const struct stalls *stalls, const struct open_fault *fault) {
    struct instance *const root = history_begin(stalls->allocations, fault->owner);
    const struct address_range share = share_of_block(root, fault->address);
    const bool is_new = pages_touch_on_gpu(
        &stalls->allocations->pages, share.base, share.end,
        catalog_device(stalls->accounts->catalog, fault->origin.gpu).ordinal, fault->start);
    root->has_first_touch |= is_new;
    return is_new;
}

/* The fault moved nothing. */
static void charge_address(const struct stalls *stalls, const struct open_fault *fault) {
    const uint64_t time = fault->end - fault->start;
    charge(stalls, fault, fault->owner, UM_CAUSE_FAULT, time);
    if (fault->is_advised_write) {
        tally_add(accounts_flow(stalls->accounts, fault->owner, fault->origin, FLOW_ADVISED_WRITE,
                                fault->advice),
                  &(struct tally){.stall_ns = time, .gpu_wait_ns = time});
    } else if (fault->may_be_first_touch && !fault->is_paused &&
               may_have_created_pages(stalls, fault)) {
        struct keyed_tally *const entry =
            accounts_entry(stalls->accounts, fault->owner,
                           tally_key(fault->origin, FLOW_FIRST_TOUCH, fault->advice));
        entry->tally.count++;
        entry->tally.stall_ns += time;
        tally_date(&entry->tally, stalls->accounts->catalog->process_values.kernels);
        stretch_add_share(waits_stretch(stalls->waits, SIDE_GPU, fault->origin.gpu), fault->owner,
                          entry, (struct pending){.busy_ns = time});
    }
}

static void charge_share(const struct stalls *stalls, const struct open_fault *fault,
                         const struct stall_share *share, uint64_t time) {
    uint64_t time_left = time;
    uint64_t bytes_left = share->bytes;
    for (uint32_t bits = share->causes; bits; bits &= bits - 1) {
        const enum um_cause cause = __builtin_ctz(bits);
        charge(stalls, fault, share->owner, cause,
               take_time(&time_left, &bytes_left, share->bytes_by_cause[cause]));
    }
    for (uint32_t bits = share->flows.present; bits; bits &= bits - 1) {
        const enum flow flow = __builtin_ctz(bits);
        accounts_tally(stalls->accounts, share->owner, fault->origin, flow, share->circumstances)
            ->stall_ns += prorate(time, share->flows.bytes[flow], share->own_bytes);
    }
}

static void charge_shares(const struct stalls *stalls, const struct open_fault *fault) {
    uint64_t time_left = fault->end - fault->start;
    uint64_t bytes_left = fault->bytes;
    for (size_t i = 0; i < fault->shares.count; i++) {
        const struct stall_share *const share = &fault->shares.items[i];
        charge_share(stalls, fault, share, take_time(&time_left, &bytes_left, share->bytes));
        release_instance(stalls->accounts, share->owner);
    }
}

static void close_fault(struct stalls *stalls, const struct open_fault *fault) {
    const uint64_t time = fault->is_paused ? 0 : fault->end - fault->start;
    if (fault->shares.count == 0)
        charge_address(stalls, fault);
    else
        charge_shares(stalls, fault);
    if (fault->is_in_copy)
        stalls->accounts->catalog->process_values.explicit_stall_ns += time;
    waits_add_stall(stalls->waits, fault->origin.gpu, fault->end, time, fault->shares.count > 0);
}

void stalls_close_ended(struct stalls *stalls, uint64_t time) {
    const bool was_paused = stalls->accounts->is_paused;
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
        stalls->accounts->is_paused = faults[i].is_paused;
        close_fault(stalls, &faults[i]);
        release_instance(stalls->accounts, faults[i].owner);
    }
    stalls->open_count = kept;
    stalls->accounts->is_paused = was_paused;
}
