/* Chooses which arrays to leave on the host, until the rest fits the GPU. What stays on the host
 * crosses the link at each use, so the arrays that kernels are passed least often are taken first.
 * Where the log does not show that, the arrays that were fetched again most are taken, as they are
 * at least part of the trouble. */
#include "analyze/findings/excess.h"

#include "analyze/model/fact_index.h"

#include <stdlib.h>

struct competitor {
    uint32_t allocation;
    uint64_t refetched_bytes;
    uint64_t passes;     /* launches that were passed any instance; 0 where unknown */
    uint64_t used_bytes; /* by those launches */
    uint64_t kernel_ns;
    uint64_t kept_bytes;   /* bytes that prefer the host already */
    bool is_used_in_parts; /* each launch uses only some of it */
    struct allocation_values values;
};

struct competitors {
    VECTOR(struct competitor) all;
    struct map places; /* by allocation: its index plus 1 */
};

static struct competitor *competitor_for(struct competitors *competitors,
                                         const struct profile *profile, uint32_t allocation) {
    if (!map_get(&competitors->places, allocation).number) {
        struct competitor competitor = {.allocation = allocation};
        profile_values(profile, TABLE_ALLOCATIONS, allocation, &competitor.values);
        VECTOR_PUSH(&competitors->all, competitor);
        map_put_number(&competitors->places, allocation, competitors->all.count);
    }
    return &competitors->all.items[map_get(&competitors->places, allocation).number - 1];
}

/* Between equals the oldest goes first, since names must not decide. */
static int compare_competitors(const void *left, const void *right, void *profile) {
    const struct competitor *const a = left;
    const struct competitor *const b = right;
    if (a->passes != b->passes)
        return COMPARE(a->passes - 1, b->passes - 1); /* 0, for unknown, wraps and comes last */
    if (a->refetched_bytes != b->refetched_bytes)
        return COMPARE(b->refetched_bytes, a->refetched_bytes);
    return a->values.seniority != b->values.seniority
               ? COMPARE(b->values.seniority, a->values.seniority)
               : profile_compare(profile, TABLE_ALLOCATIONS, a->allocation, b->allocation);
}

static void add_row(struct competitors *competitors, struct refetching *refetching,
                    const struct profile *profile, uint32_t id) {
    const struct traffic_key *const key = traffic_key_at(profile, id);
    refetching->is_contended |= (pattern_of(key) & FIT_CONTENDED) != 0;
    if (key->class != CLASS_EVICTED && key->class != CLASS_IN_PLACE)
        return;
    const struct tally tally = tally_at(profile, TABLE_TRAFFIC, id);
    if (key->leg == LEG_PASSED) {
        struct competitor *const competitor = competitor_for(competitors, profile, key->allocation);
        competitor->passes += tally.count;
        competitor->used_bytes += tally.bytes;
        competitor->kept_bytes = MAX(competitor->kept_bytes, tally.peak);
        competitor->kernel_ns += tally.stall_ns;
        const uint64_t size = competitor->values.size_bytes;
        competitor->is_used_in_parts |=
            pattern_of(key) & VARIES_BY_STEP && tally.bytes / MAX(tally.count, 1) < size - size / 4;
    } else if ((key->leg == LEG_TO_GPU || key->leg == LEG_PREFETCH) && tally.bytes > 0) {
        competitor_for(competitors, profile, key->allocation)->refetched_bytes += tally.bytes;
        refetching->bytes += tally.bytes;
        refetching->moving_ns += MAX(tally_all_waits_ns(&tally), tally.copy_ns);
    } else if (key->leg == LEG_EVICTION) {
        refetching->moving_ns += MAX(tally_all_waits_ns(&tally), tally.copy_ns);
    } else if (key->leg == LEG_IN_PLACE && pattern_of(key) & BY_EVICTION) {
        refetching->in_place_bytes += tally.bytes;
    }
}

struct map weigh_evictions(struct room *room, const struct profile *profile,
                           const struct run *run) {
    const uint64_t processes = MAX(run->active_processes, 1);
    struct refetching refetching = {.kernels = run->kernels / processes,
                                    .faulting_kernels = run->faulting_kernels / processes};
    struct competitors competitors = {0};
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_TRAFFIC); id++)
        add_row(&competitors, &refetching, profile, id);
    refetching.bytes /= processes;
    refetching.in_place_bytes /= processes;
    VECTOR_SORT(&competitors.all, compare_competitors, profile);

    struct map shares = {0};
    uint64_t left = room_bytes_to_keep(room);
    bool are_passes_known = true;
    const uint64_t uses = MAX(refetching.kernels / MAX(refetching.faulting_kernels, 1), 1);
    for (size_t i = 0; i < competitors.all.count && left > 0; i++) {
        const struct competitor *const next = &competitors.all.items[i];
        const uint64_t size = MAX(next->values.size_bytes, next->values.total_bytes / processes);
        const uint64_t share = MIN(left, size - MIN(size, next->kept_bytes));
        if (share == 0)
            continue;
        map_put_number(&shares, next->allocation, share);
        are_passes_known &= next->passes > 0;
        refetching.kept_crossing_bytes +=
            MIN(share, next->values.size_bytes) * MAX(next->passes / processes, 1);
        refetching.kept_used_bytes +=
            prorate((next->passes ? next->used_bytes : next->refetched_bytes * uses) / processes,
                    share, size);
        refetching.kernel_ns += next->passes ? next->kernel_ns : 0;
        refetching.is_used_in_parts |= next->is_used_in_parts;
        room->kept_bytes += share;
        left -= share;
    }
    refetching.kept_crossing_bytes *= are_passes_known;
    /* Without scans we do not know which kernels use the kept arrays, so the whole run's time is
     * the bound. */
    if (!are_passes_known)
        refetching.kernel_ns = run->active_ns;
    room_weigh(room, &refetching);
    free(competitors.all.items);
    map_finish(&competitors.places);
    return shares;
}
