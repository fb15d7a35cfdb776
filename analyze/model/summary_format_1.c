/* A summary of format 1 has only totals for each row, called facts, and no history of pages. So the
 * classes are decided for the row as a whole, by the rules of the release that wrote it. Where
 * several facts describe the same bytes, the most specific class takes them. */
#include "analyze/model/summary_format_1.h"

#include "analyze/base/map.h"
#include "analyze/model/host_code.h"
#include "analyze/model/portion.h"

/* clang-format off */
enum old_fact {
    ARRIVAL, RETURN, REFETCH, REPEAT, DEPARTURE, EVICTION, WASTED_PREFETCH, HOP, THRASHED_RETURN,
    SHARED_RETURN, ADVISED_COPY, CHURN, PREFETCHED_TO_GPU, PREFETCHED_TO_HOST, REFETCH_BY_PREFETCH, DRAG,
    FIRST_TOUCH = 32, HOST_READ, HOST_WRITE, GPU_READ, GPU_WRITE, OTHER_ACCESS, ADVISED_WRITE, THRASHING,
    THROTTLING, HOST_ONLY, MAYBE_ON_GPU, FETCHING_STEP, OVERLAP,
    PREFETCH_TO_GPU_CALL = 48, PREFETCH_TO_HOST_CALL, READ_MOSTLY_CALL, PREFER_GPU_CALL, PREFER_HOST_CALL,
    ACCESSED_BY_GPU_CALL, ACCESSED_BY_HOST_CALL,
    SHARES_PAGE_WITH = 64, EVICTED_BY, SHARES_POOL_PAGE_WITH = 68,
    ROOM = 72, EVICTED_AT_ONCE, EXCESS, OVERFLOWED, CROWDED_OUT, CONTENDED, DEVICE_MEMORY, DEVICE_SITE,
    OLD_FACTS,
};

/* The pattern bit that each of these facts implies. */
static const pattern shown[OLD_FACTS] = {
    [HOST_READ] = HOST_READS, [HOST_WRITE] = HOST_WRITES, [GPU_READ] = GPU_READS, [GPU_WRITE] = GPU_WRITES,
    [OTHER_ACCESS] = UNKNOWN_ACCESS, [PREFETCH_TO_GPU_CALL] = HAS_PREFETCH_TO_GPU,
    [PREFETCH_TO_HOST_CALL] = HAS_PREFETCH_TO_HOST, [READ_MOSTLY_CALL] = HAS_READ_MOSTLY,
    [PREFER_GPU_CALL] = HAS_PREFER_GPU, [PREFER_HOST_CALL] = HAS_PREFER_HOST,
    [ACCESSED_BY_GPU_CALL] = HAS_ACCESSED_BY_GPU, [ACCESSED_BY_HOST_CALL] = HAS_ACCESSED_BY_HOST,
    [OVERFLOWED] = FIT_TOO_LARGE, [CROWDED_OUT] = FIT_DOUBTFUL, [CONTENDED] = FIT_CONTENDED,
};
/* clang-format on */

struct conversion {
    struct profile *profile;
    struct fact_index index;
    struct map misfits; /* by kernel and stack */
    struct room_key device_site;
    struct room_values room;
    uint64_t processes, run_ns;
    bool has_evictions, uses_mpi, sees_gpu_use;
};

struct old_row {
    struct conversion *all;
    uint32_t id;
    const struct allocation *key;
    struct allocation_values values;
    struct row_ids facts;
    struct tally sums[OLD_FACTS];
    uint64_t taken[OLD_FACTS]; /* bytes that have a class */
    pattern common;
    enum traffic_class class; /* being filled */
    pattern bits;
};

static const struct fact_key *key_at(const struct profile *profile, uint32_t id) {
    return profile_key(profile, TABLE_FACTS, id);
}

static uint64_t kernel_of(const struct fact_key *key) {
    return (uint64_t)key->kernel << 32 | key->stack;
}

static void add(const struct old_row *row, enum leg leg, struct code code,
                const struct tally *tally) {
    struct traffic_key key = {row->id, row->class, .leg = leg, .code = code};
    set_pattern(&key, row->bits);
    profile_add(row->all->profile, TABLE_TRAFFIC, &key, tally);
}

static struct code code_of(const struct fact_key *key) {
    return (struct code){key->region, key->kernel, key->stack, 0, key->partner, key->device};
}

/* Moves up to `bytes` of what is left of a fact into the current class. A fact without bytes is
 * moved whole. */
static void take(struct old_row *row, enum old_fact fact, enum leg leg, uint64_t bytes) {
    const struct profile *const profile = row->all->profile;
    const uint64_t all = row->sums[fact].bytes, before = row->taken[fact];
    row->taken[fact] += MIN(bytes, all - before);
    for (size_t i = 0; i < row->facts.count && (all == 0 || row->taken[fact] > before); i++) {
        const struct fact_key *const key = key_at(profile, row->facts.ids[i]);
        if (key->fact != fact)
            continue;
        struct tally tally = tally_at(profile, TABLE_FACTS, row->facts.ids[i]);
        if (all > 0) {
            tally_split(&tally, before, all);
            const uint64_t count = tally.count;
            tally = tally_split(&tally, row->taken[fact] - before, all - before);
            tally.count = MAX(tally.count, MIN(count, 1));
        }
        tally.gpu_wait_ns += fact == THROTTLING ? tally.stall_ns : 0;
        add(row, leg, code_of(key), &tally);
    }
}

static void take_all(struct old_row *row, enum old_fact fact, enum leg leg) {
    take(row, fact, leg, UINT64_MAX);
}

static uint64_t left_of(const struct old_row *row, enum old_fact fact) {
    return row->sums[fact].bytes - row->taken[fact];
}

static void take_round_trips(struct old_row *row, uint64_t bytes) {
    take(row, DEPARTURE, LEG_TO_HOST, MIN(bytes, left_of(row, RETURN)));
    take(row, RETURN, LEG_TO_GPU, bytes);
}

static struct portion portion_in(const struct old_row *row, enum page_set set) {
    return set < SET_COUNT ? portion_of(&row->all->index, row->id, 1U << set) : (struct portion){0};
}

static pattern fit_of(const struct old_row *row, uint64_t bytes) {
    const struct conversion *const all = row->all;
    pattern misfits =
        pattern_if(all->room.room_bytes && bytes > all->room.room_bytes, FIT_TOO_LARGE) |
        pattern_if(!all->room.room_bytes && row->sums[EVICTION].count, FIT_DOUBTFUL);
    for (size_t i = 0; i < row->facts.count; i++) {
        const struct fact_key *const key = key_at(all->profile, row->facts.ids[i]);
        const pattern seen = map_get(&all->misfits, kernel_of(key)).number;
        if (key->fact <= REFETCH || key->fact == FIRST_TOUCH)
            misfits |= seen & FIT_TOO_LARGE ? FIT_TOO_LARGE : seen;
    }
    return pattern_if(all->has_evictions, GPU_IS_FULL) | (misfits & -misfits);
}

/* Begins a class, with the rows that describe it. */
static void begin(struct old_row *row, enum traffic_class class, pattern bits) {
    const uint64_t size = row->values.size_bytes;
    const struct portion part = portion_in(row, set_of_class(class));
    const struct portion on_host = class == CLASS_COLD ? portion_in(row, SET_READ_BACK) : part;
    const uint64_t bytes = part.bytes ? part.bytes : size;
    const struct tally *const steps = &row->sums[FETCHING_STEP];
    const bool stays = is_first_use(class) && row->sums[EVICTION].count == 0 &&
                       (row->sums[RETURN].peak == 0 || row->sums[RETURN].peak >= TRIPS_MIN);
    const bool is_scalar =
        size <= SCALAR_BYTES || (bytes <= SCALAR_PART_BYTES && bytes <= size / 4);
    row->class = class;
    row->bits =
        row->common | bits | fit_of(row, bytes) | pattern_if(part.bytes, IS_PART) |
        pattern_if(on_host.bytes, IS_PART_ON_HOST) | pattern_if(part.is_scattered, IS_SCATTERED) |
        pattern_if(on_host.is_scattered, IS_SCATTERED_ON_HOST) | pattern_if(is_scalar, IS_SCALAR) |
        pattern_if(!stays && steps->count && row->key->kind != KIND_INFERRED &&
                       steps->bytes / steps->count < bytes - bytes / 4,
                   VARIES_BY_STEP);
    add(row, LEG_EXTENT, (struct code){0}, &(struct tally){.count = 1, .peak = bytes});
    add(row, LEG_HOST_EXTENT, (struct code){0}, &(struct tally){.count = 1, .peak = on_host.bytes});
    row->taken[PREFETCH_TO_GPU_CALL] = row->taken[PREFETCH_TO_HOST_CALL] = 0;
    take_all(row, PREFETCH_TO_GPU_CALL, LEG_PREFETCH_TO_GPU_CALL);
    take_all(row, PREFETCH_TO_HOST_CALL, LEG_PREFETCH_TO_HOST_CALL);
    take_all(row, bits & MAY_BE_UNUSED ? PREFER_GPU_CALL : READ_MOSTLY_CALL, LEG_ADVICE_CALL);
}

static bool is_unused_by_kernels(const struct old_row *row) {
    const struct tally *const sums = row->sums;
    return !(row->common & (GPU_READS | GPU_WRITES)) &&
           sums[REFETCH].bytes == sums[REFETCH_BY_PREFETCH].bytes &&
           sums[ARRIVAL].count + sums[RETURN].count + sums[REPEAT].count + sums[HOP].count +
                   sums[FIRST_TOUCH].count ==
               0;
}

static void convert_waste(struct old_row *row) {
    const uint64_t bytes = row->sums[WASTED_PREFETCH].bytes;
    const bool is_evicted = row->sums[EVICTION].bytes > row->sums[DEPARTURE].bytes;
    if (bytes == 0)
        return;
    begin(row, CLASS_WASTED,
          is_evicted ? BY_EVICTION
                     : pattern_if(bytes >= row->sums[PREFETCHED_TO_GPU].bytes &&
                                      is_unused_by_kernels(row) && row->all->sees_gpu_use,
                                  MAY_BE_UNUSED));
    take(row, PREFETCHED_TO_GPU, LEG_PREFETCH, bytes);
    take(row, is_evicted ? EVICTION : DEPARTURE, is_evicted ? LEG_EVICTION : LEG_TO_HOST, bytes);
    take(row, RETURN, LEG_TO_GPU, is_evicted ? 0 : bytes);
}

static void convert_sharing(struct old_row *row) {
    const struct tally *const shared = &row->sums[SHARED_RETURN];
    const uint64_t returned = row->sums[RETURN].bytes;
    const uint64_t own_faults = row->sums[HOST_READ].count + row->sums[HOST_WRITE].count;
    if (row->sums[SHARES_PAGE_WITH].peak < TRIPS_MIN)
        return;
    const bool is_all =
        2 * shared->bytes >= returned ||
        (2 * own_faults < shared->count && returned / SCALAR_PART_BYTES <= shared->count);
    begin(row, CLASS_SHARED_PAGE, REPEATS);
    take_all(row, SHARES_PAGE_WITH, LEG_PAGE_MATE);
    take_round_trips(row, is_all ? returned : shared->bytes);
    if (!is_all)
        return;
    take_all(row, THROTTLING, LEG_THROTTLE);
    take_all(row, THRASHING, LEG_THRASH_FLAG);
    row->sums[THROTTLING].count = row->sums[THRASHING].count = 0;
}

static void convert_bouncing(struct old_row *row) {
    const struct profile *const profile = row->all->profile;
    const struct fact_key *const host =
        fact_heaviest(&row->all->index, row->id, (enum fact)DEPARTURE);
    const pattern bits =
        FAULTS_TO_GPU | FAULTS_TO_HOST | REPEATS |
        pattern_of_host_code(host_code_of(profile, host ? host->stack : 0), row->all->uses_mpi);
    const bool bounces = row->sums[RETURN].peak >= TRIPS_MIN;
    if (row->sums[ADVISED_WRITE].count >= TRIPS_MIN && row->sums[ADVISED_COPY].count >= TRIPS_MIN) {
        begin(row, CLASS_WRITTEN_COPIES, REPEATS);
        take_all(row, ADVISED_WRITE, LEG_FAULT);
        take_all(row, REPEAT, LEG_TO_GPU);
        take_round_trips(row, row->sums[ADVISED_COPY].bytes);
    }
    if (row->sums[THRASHING].count + row->sums[THROTTLING].count > 0) {
        begin(row, CLASS_THRASHING, bits);
        take_all(row, THRASHING, LEG_THRASH_FLAG);
        take_all(row, THROTTLING, LEG_THROTTLE);
        take_round_trips(row, row->sums[THRASHED_RETURN].bytes +
                                  (bounces ? 0 : row->sums[THRASHING].bytes));
    }
    if (!bounces)
        return;
    if (left_of(row, RETURN) > 0) {
        begin(row, CLASS_BOUNCING, bits);
        take_all(row, SHARES_POOL_PAGE_WITH, LEG_POOL_MATE);
        take_round_trips(row, UINT64_MAX);
    }
    /* The pages' last move to the host is part of the bouncing, and not a read-back. */
    if (left_of(row, DEPARTURE) <= 2 * row->sums[RETURN].bytes / row->sums[RETURN].peak)
        row->taken[DEPARTURE] = row->sums[DEPARTURE].bytes;
}

static void convert_moves_on_gpus(struct old_row *row) {
    const struct tally *const sums = row->sums;
    if (sums[REFETCH].bytes > 0) {
        const bool is_by_fault = sums[REFETCH].bytes > sums[REFETCH_BY_PREFETCH].bytes;
        begin(row, CLASS_EVICTED, pattern_if(is_by_fault, FAULTS_TO_GPU));
        take_all(row, REFETCH, is_by_fault ? LEG_TO_GPU : LEG_PREFETCH);
        take_all(row, EVICTION, LEG_EVICTION);
        take_all(row, EVICTED_BY, LEG_EVICTOR);
    }
    if (MAX(sums[HOP].peak, sums[DRAG].peak) >= 2 * TRIPS_MIN) {
        begin(row, CLASS_BETWEEN_GPUS,
              REPEATS | pattern_if(3 * sums[DRAG].bytes >= sums[HOP].bytes, BY_PREFETCH));
        take_all(row, HOP, LEG_TO_GPU);
        take_all(row, DRAG, LEG_PREFETCH);
    }
}

/* Returns whether the row has any first uses. */
static bool convert_first_uses(struct old_row *row) {
    const bool to_gpu = left_of(row, ARRIVAL) + left_of(row, RETURN) >= COLD_BYTES_MIN;
    const bool to_host = left_of(row, DEPARTURE) >= COLD_BYTES_MIN;
    const bool may_be_unused = is_unused_by_kernels(row) &&
                               (row->common & (HAS_PREFETCH_TO_GPU | HOST_READS | HOST_WRITES)) ==
                                   (HAS_PREFETCH_TO_GPU | HOST_WRITES);
    if (to_gpu || to_host) {
        begin(
            row, CLASS_COLD,
            pattern_if(to_gpu, FAULTS_TO_GPU) | pattern_if(to_host, FAULTS_TO_HOST) |
                pattern_if(may_be_unused, MAY_BE_UNUSED) |
                pattern_if(may_be_unused && row->sums[PREFETCHED_TO_GPU].count == 0, IS_MISPLACED));
        take(row, ARRIVAL, LEG_TO_GPU, to_gpu ? UINT64_MAX : 0);
        take(row, RETURN, LEG_TO_GPU, to_gpu ? UINT64_MAX : 0);
        take(row, DEPARTURE, LEG_TO_HOST, to_host ? UINT64_MAX : 0);
    }
    if (row->sums[FIRST_TOUCH].bytes < COLD_BYTES_MIN)
        return to_gpu || to_host;
    const struct fact_key *const first =
        fact_heaviest(&row->all->index, row->id, (enum fact)FIRST_TOUCH);
    begin(row, CLASS_FIRST_TOUCH,
          FAULTS_TO_GPU |
              pattern_if(is_view_constructor(profile_string(row->all->profile, first->kernel)),
                         IN_CONSTRUCTOR));
    take_all(row, FIRST_TOUCH, LEG_FAULT);
    return true;
}

static bool is_host_only(const struct old_row *row) {
    for (enum old_fact fact = 0; fact < OLD_FACTS; fact++) {
        if (row->sums[fact].count > 0 && fact != HOST_ONLY && fact != HOST_READ &&
            fact != HOST_WRITE && fact != CHURN && fact != OVERLAP &&
            fact != (enum old_fact)FACT_ALLOCATED_IN)
            return false;
    }
    return row->all->sees_gpu_use && row->sums[HOST_ONLY].count >= 4;
}

/* The churn fact repeats the waits of the first uses. To count them once, it keeps only what a
 * prefetch would not save. */
static void convert_churn(struct old_row *row, bool has_first_uses) {
    struct tally churn = row->sums[CHURN];
    if (churn.peak < REPLACEMENTS_MIN || churn.count < MIN(3 * row->all->processes, churn.peak))
        return;
    begin(row, CLASS_CHURN,
          REPEATS | pattern_if(is_host_only(row), NO_GPU_USE) |
              pattern_if(row->key->caller || row->sums[OVERLAP].count, NEEDS_POOL));
    churn.gpu_wait_ns -= has_first_uses ? MIN(churn.gpu_wait_ns, churn.gpu_spared_ns) : 0;
    churn.host_wait_ns -= has_first_uses ? MIN(churn.host_wait_ns, churn.host_spared_ns) : 0;
    add(row, row->key->kind == KIND_INFERRED ? LEG_TO_GPU : LEG_ALLOCATION, (struct code){0},
        &churn);
}

static void convert_row(struct conversion *all, uint32_t id) {
    struct old_row row = {all, id, profile_key(all->profile, TABLE_ALLOCATIONS, id),
                          .facts = rows_of(&all->index, TABLE_FACTS, id)};
    profile_values(all->profile, TABLE_ALLOCATIONS, id, &row.values);
    row.common = pattern_if(row.key->kind == KIND_SYSTEM, IS_SYSTEM_MEMORY);
    const bool has_several_gpus = profile_count(all->profile, TABLE_DEVICE_USERS) > all->processes;
    for (uint32_t i = 0, device = 0; i < row.facts.count; i++) {
        const struct fact_key *const key = key_at(all->profile, row.facts.ids[i]);
        const uint32_t fact = key->fact;
        row.common |= pattern_if(has_several_gpus && key->device && device && key->device != device,
                                 ON_SEVERAL_GPUS);
        device = key->device ? key->device : device;
        const struct tally tally = tally_at(all->profile, TABLE_FACTS, row.facts.ids[i]);
        if (fact < OLD_FACTS) {
            tally_add(&row.sums[fact], &tally);
            row.common |= shown[fact] & ~MISFITS;
        }
    }
    convert_sharing(&row);
    convert_waste(&row);
    convert_bouncing(&row);
    convert_moves_on_gpus(&row);
    convert_churn(&row, convert_first_uses(&row));
    if (is_host_only(&row) && row.values.total_bytes >= COLD_BYTES_MIN / 2) {
        begin(&row, CLASS_HOST_ONLY, 0);
        take_all(&row, HOST_ONLY, LEG_FAULT);
    }
}

static void read_capacity(struct conversion *all, uint32_t id) {
    const struct fact_key *const key = key_at(all->profile, id);
    const uint64_t peak = tally_at(all->profile, TABLE_FACTS, id).peak;
    uint64_t *const peaks[OLD_FACTS] = {[ROOM] = &all->room.room_bytes,
                                        [EVICTED_AT_ONCE] = &all->room.evicted_bytes,
                                        [EXCESS] = &all->room.excess_bytes,
                                        [DEVICE_MEMORY] = &all->room.device_bytes,
                                        [DEVICE_SITE] = &all->room.device_site_bytes};
    if (key->fact >= OLD_FACTS)
        return;
    all->has_evictions |= key->fact == EVICTION;
    if (key->fact == DEVICE_SITE && peak > all->room.device_site_bytes)
        all->device_site.device_site = key->stack;
    if (peaks[key->fact])
        *peaks[key->fact] = MAX(*peaks[key->fact], peak);
    if (shown[key->fact] & MISFITS)
        map_put_number(&all->misfits, kernel_of(key),
                       map_get(&all->misfits, kernel_of(key)).number | shown[key->fact]);
}

static void read_processes(struct conversion *all) {
    for (uint32_t id = 1; id <= profile_count(all->profile, TABLE_PROCESSES); id++) {
        const struct process *const key = profile_key(all->profile, TABLE_PROCESSES, id);
        struct process_values values;
        profile_values(all->profile, TABLE_PROCESSES, id, &values);
        all->uses_mpi |= key->is_ranked || values.traits & PROCESS_HAS_MPI;
        all->sees_gpu_use &= !values.measured || values.traits & PROCESS_SEES_GPU_USE;
        all->run_ns += values.measured ? values.duration_ns : 0;
        all->processes += values.measured != 0;
    }
}

static void drop_converted_facts(struct profile *profile) {
    struct relation old = profile_take_table(profile, TABLE_FACTS);
    for (uint32_t id = 1; id <= relation_count(&old); id++) {
        const struct fact_key *const key = relation_key(&old, id);
        struct tally tally;
        relation_values(&old, id, &tally);
        if (key->fact == FACT_ALLOCATED_IN || key->fact >= FACT_SAMPLED)
            profile_add(profile, TABLE_FACTS, key, &tally);
    }
    relation_finish(&old);
}

/* Format 1 added up the throttling of pages that waited together, so its waits are scaled to fit
 * the run. */
static void fit_waits(struct profile *profile, uint64_t run_ns) {
    uint64_t all_ns = 0;
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_TRAFFIC); id++) {
        const struct tally tally = tally_at(profile, TABLE_TRAFFIC, id);
        all_ns += tally_all_waits_ns(&tally);
    }
    struct relation old = profile_take_table(profile, TABLE_TRAFFIC);
    for (uint32_t id = 1; id <= relation_count(&old); id++) {
        struct tally tally;
        relation_values(&old, id, &tally);
        tally_fit_waits(&tally, run_ns, all_ns);
        /* Format 1 did not say which waits were guesses, and they were often several times too
         * low. */
        tally.below_ns = tally_wait_ns(&tally) / 2;
        tally.above_ns = 3 * tally_wait_ns(&tally);
        profile_add(profile, TABLE_TRAFFIC, relation_key(&old, id), &tally);
    }
    relation_finish(&old);
}

/* Format 1 recorded which code ran, but not for how long. */
static void convert_presences(struct profile *profile) {
    struct relation old = profile_take_table(profile, TABLE_PRESENCES);
    for (uint32_t id = 1; id <= relation_count(&old); id++) {
        const struct presence *const ran = relation_key(&old, id);
        profile_add_cell(
            profile, TABLE_CELLS,
            (struct cell){.region = ran->region, .kernel = ran->kernel, .device = ran->device},
            &(struct cell_values){0});
    }
    relation_finish(&old);
}

void convert_format_1(struct profile *profile) {
    struct conversion all = {profile, .sees_gpu_use = true};
    fact_index_init(&all.index, profile);
    read_processes(&all);
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_FACTS); id++)
        read_capacity(&all, id);
    if (all.room.room_bytes > 0)
        profile_add(profile, TABLE_ROOMS, &all.device_site, &all.room);
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_ALLOCATIONS); id++)
        convert_row(&all, id);
    fact_index_finish(&all.index);
    map_finish(&all.misfits);
    drop_converted_facts(profile);
    convert_presences(profile);
    fit_waits(profile, all.run_ns);
}
