/* Most flows have their class from the start. The first trips of a page do not, as they look like
 * cold traffic until it has made its third. The census says how many bytes the bouncing pages moved
 * in all, and what their class still lacks is taken from the early flows.
 *
 * Flows are kept by their code and not by their page, so the bytes are taken first from the code
 * and the pieces that went on bouncing. Bytes only ever move from one class to another, so none is
 * counted twice. */
#include "analyze/pages/classes.h"

#include "analyze/pages/calls.h"

/* The first faults of a sweep bring 64, 64, 128 and 256 KiB. */
enum { HOST_ONLY_FAULTS_MIN = 4 };

/* A buffer is at most one part in this many of the largest array. */
enum { BUFFER_SHARE = 4 };

#define FLOW(name) (UINT64_C(1) << FLOW_##name)

static const struct {
    enum traffic_class class;
    enum leg leg;
} first_classes[FLOW_COUNT] = {
    [FLOW_ARRIVAL] = {CLASS_COLD, LEG_TO_GPU},
    [FLOW_EARLY_RETURN] = {CLASS_COLD, LEG_TO_GPU},
    [FLOW_RETURN] = {CLASS_BOUNCING, LEG_TO_GPU},
    [FLOW_THRASHED_RETURN] = {CLASS_THRASHING, LEG_TO_GPU},
    [FLOW_EARLY_DEPARTURE] = {CLASS_COLD, LEG_TO_HOST},
    [FLOW_DEPARTURE] = {CLASS_BOUNCING, LEG_TO_HOST},
    [FLOW_THRASHED_DEPARTURE] = {CLASS_THRASHING, LEG_TO_HOST},
    [FLOW_EARLY_HOP] = {CLASS_NONE, LEG_TO_GPU},
    [FLOW_HOP] = {CLASS_BETWEEN_GPUS, LEG_TO_GPU},
    [FLOW_EARLY_DRAG] = {CLASS_NONE, LEG_PREFETCH},
    [FLOW_DRAG] = {CLASS_BETWEEN_GPUS, LEG_PREFETCH},
    [FLOW_EVICTION] = {CLASS_EVICTED, LEG_EVICTION},
    [FLOW_REFETCH] = {CLASS_EVICTED, LEG_TO_GPU},
    [FLOW_REFETCH_BY_PREFETCH] = {CLASS_EVICTED, LEG_PREFETCH},
    [FLOW_PREFETCH_TO_GPU] = {CLASS_NONE, LEG_PREFETCH},
    [FLOW_PREFETCH_TO_HOST] = {CLASS_NONE, LEG_PREFETCH},
    [FLOW_WASTE_PULLED_BACK] = {CLASS_WASTED, LEG_TO_HOST},
    [FLOW_WASTE_EVICTED] = {CLASS_WASTED, LEG_EVICTION},
    [FLOW_WASTE_RETURN] = {CLASS_WASTED, LEG_TO_GPU},
    [FLOW_COPY_TO_GPU] = {CLASS_WRITTEN_COPIES, LEG_TO_GPU},
    [FLOW_COPY_TO_HOST] = {CLASS_WRITTEN_COPIES, LEG_TO_HOST},
    [FLOW_REUSE] = {CLASS_CHURN, LEG_TO_GPU},
    [FLOW_FIRST_TOUCH] = {CLASS_FIRST_TOUCH, LEG_FAULT},
    [FLOW_HOST_FAULT] = {CLASS_NONE, LEG_FAULT},
    [FLOW_ADVISED_WRITE] = {CLASS_WRITTEN_COPIES, LEG_FAULT},
    [FLOW_THROTTLE] = {CLASS_THRASHING, LEG_THROTTLE},
    [FLOW_THRASH_FLAG] = {CLASS_THRASHING, LEG_THRASH_FLAG},
    [FLOW_PAGE_MATE] = {CLASS_NONE, LEG_PAGE_MATE},
    [FLOW_POOL_MATE] = {CLASS_NONE, LEG_POOL_MATE},
    [FLOW_EVICTOR] = {CLASS_EVICTED, LEG_EVICTOR},
    [FLOW_IN_PLACE] = {CLASS_IN_PLACE, LEG_IN_PLACE},
    [FLOW_IN_PLACE_SPARSE] = {CLASS_IN_PLACE, LEG_IN_PLACE},
    [FLOW_IN_PLACE_EVICTED] = {CLASS_IN_PLACE, LEG_IN_PLACE},
    [FLOW_PASSED] = {CLASS_EVICTED, LEG_PASSED},
    [FLOW_GPU_READ] = {CLASS_BETWEEN_GPUS, LEG_GPU_READ},
    [FLOW_GPU_WRITE] = {CLASS_BETWEEN_GPUS, LEG_GPU_WRITE},
    [FLOW_PREFETCH_CALL] = {CLASS_NONE, LEG_CALL},
    [FLOW_FROM_PAGEABLE] = {CLASS_NONE, LEG_CALL},
    [FLOW_TO_PAGEABLE] = {CLASS_NONE, LEG_CALL},
};

static void rename_class(struct life *life, enum traffic_class from, enum traffic_class to) {
    EACH_ENTRY (entry, life) {
        entry->class = entry->class == from ? to : entry->class;
    }
}

/* Gives `part` out of every `whole` of an entry to another class. */
static void split_entry(struct life *life, size_t index, uint64_t part, uint64_t whole,
                        enum traffic_class class) {
    struct flow_entry taken = life->entries.items[index];
    if (part >= whole) {
        life->entries.items[index].class = class;
    } else if (part > 0) {
        taken.tally = tally_split(&life->entries.items[index].tally, part, whole);
        taken.class = class;
        VECTOR_PUSH(&life->entries, taken);
    }
}

/* How like an entry is to what a class has already: 2 for the same code in the same piece, 1 for
 * the same piece, and else 0. */
struct likeness {
    struct map codes, pieces;
};

static uint64_t hash_of(const struct flow_entry *entry) {
    return hash_integer((uint64_t)entry->code.stack << 32 | entry->code.kernel) ^ entry->piece;
}

static int likeness_of(const struct likeness *likeness, const struct flow_entry *entry) {
    return map_get(&likeness->codes, hash_of(entry)).number
               ? 2
               : (int)map_get(&likeness->pieces, entry->piece).number;
}

static bool is_candidate(const struct flow_entry *entry, uint64_t flows, enum traffic_class class) {
    const bool is_weaker = entry->class <= CLASS_FIRST_TOUCH || class == CLASS_THRASHING ||
                           (class == CLASS_WASTED && entry->class == CLASS_EVICTED);
    return flows >> entry->flow & 1 && entry->class != class && is_weaker;
}

/* Moves entries of some flows to a class, until it has `wanted` bytes of those flows. */
static void claim(struct life *life, enum traffic_class class, uint64_t flows, uint64_t wanted) {
    struct likeness likeness = {0};
    EACH_ENTRY (entry, life) {
        if (entry->class != class)
            continue;
        wanted -= flows >> entry->flow & 1 ? MIN(wanted, entry->tally.bytes) : 0;
        map_put_number(&likeness.codes, hash_of(entry), 1);
        map_put_number(&likeness.pieces, entry->piece, 1);
    }
    for (int level = 2; level >= 0 && wanted > 0; level--) {
        uint64_t offered = 0;
        EACH_ENTRY (entry, life) {
            if (is_candidate(entry, flows, class) && likeness_of(&likeness, entry) == level)
                offered += entry->tally.bytes;
        }
        uint64_t taken = MIN(wanted, offered);
        wanted -= taken;
        for (size_t i = 0, count = life->entries.count; i < count && taken > 0; i++) {
            const struct flow_entry *const entry = &life->entries.items[i];
            const uint64_t bytes = entry->tally.bytes;
            if (bytes > 0 && is_candidate(entry, flows, class) &&
                likeness_of(&likeness, entry) == level)
                split_entry(life, i, take_time(&taken, &offered, bytes), bytes, class);
        }
    }
    map_finish(&likeness.codes);
    map_finish(&likeness.pieces);
}

static void claim_repeats(struct life *life, enum traffic_class class, enum page_set set) {
    const struct past_moves *const moves = &life->census->moves[set];
    if (!has_class(life, class))
        return;
    claim(life, class, FLOW(EARLY_RETURN) | FLOW(RETURN) | FLOW(THRASHED_RETURN), moves->returned);
    claim(life, class, FLOW(EARLY_DEPARTURE) | FLOW(DEPARTURE) | FLOW(THRASHED_DEPARTURE),
          moves->departed);
    /* A move by way of the host is two migrations. */
    claim(life, class, FLOW(EARLY_HOP) | FLOW(HOP) | FLOW(EARLY_DRAG) | FLOW(DRAG),
          moves->hopped * (life->census->is_staged ? 2 : 1));
    claim(life, class, FLOW(ARRIVAL), moves->arrived);
    claim(life, class, FLOW(FIRST_TOUCH), moves->first_touched);
    EACH_ENTRY (entry, life) {
        if (entry->class == class &&
            (entry->flow == FLOW_ARRIVAL || entry->flow == FLOW_FIRST_TOUCH))
            entry->leg = entry->flow == FLOW_ARRIVAL ? LEG_ARRIVAL : LEG_CREATION;
    }
}

/* Which bytes a GPU touched first is known only by the block, so its faults share them. */
static void share_first_touches(struct life *life) {
    uint64_t bytes = life->census->first_touched, faults = life_flow(life, FLOW_FIRST_TOUCH).count;
    const bool is_disproved = bytes == 0;
    EACH_ENTRY (entry, life) {
        if (entry->flow != FLOW_FIRST_TOUCH)
            continue;
        entry->tally.bytes = take_time(&bytes, &faults, entry->tally.count);
        entry->class = is_disproved ? CLASS_NONE : entry->class;
    }
}

/* ReadMostly is a mistake only on pages that are written again and again. */
static void settle_copies(struct life *life) {
    const uint64_t in = life_flow(life, FLOW_COPY_TO_GPU).count;
    const uint64_t out = life_flow(life, FLOW_COPY_TO_HOST).count;
    if (in + out >= TRIPS_MIN &&
        (life_flow(life, FLOW_ADVISED_WRITE).count >= TRIPS_MIN || MIN(in, out) >= TRIPS_MIN))
        return;
    EACH_ENTRY (entry, life) {
        if (entry->class == CLASS_WRITTEN_COPIES)
            entry->class = entry->leg == LEG_FAULT ? CLASS_NONE : CLASS_COLD;
    }
}

/* Whether kernels kept needing the array while the GPU was full. One that the host takes back
 * before it is ever evicted makes room by itself. */
static bool competes_for_room(const struct life *life, const struct tally *passes) {
    const uint64_t taken_back =
        life_flow(life, FLOW_DEPARTURE).bytes + life_flow(life, FLOW_PREFETCH_TO_HOST).bytes;
    return passes->count > 1 &&
           (taken_back < life->size || life_flow(life, FLOW_EVICTION).count > 0) &&
           passes->lateness + 1 >=
               (life->capacity->first_eviction_step + life->capacity->last_crowded_step) / 2;
}

static uint64_t bytes_at_a_time(const struct life *life, enum flow by_fault,
                                enum flow by_prefetch) {
    struct tally fetched = life_flow(life, by_fault);
    const struct tally prefetched = life_flow(life, by_prefetch);
    tally_add(&fetched, &prefetched);
    return fetched.bytes / MAX(fetched.occasions, 1);
}

/* How much of the array one launch uses. It fetches only the part that has not stayed on the GPU,
 * so what the first launches fetched counts too. A launch that fetches nothing is taken to use as
 * much as the others. */
static uint64_t bytes_in_a_launch(const struct life *life) {
    const uint64_t again = bytes_at_a_time(life, FLOW_REFETCH, FLOW_REFETCH_BY_PREFETCH);
    return again ? MAX(again, bytes_at_a_time(life, FLOW_ARRIVAL, FLOW_PREFETCH_TO_GPU))
                 : life->size;
}

/* An eviction is a problem only if its pages are needed again. Otherwise it is kept just as
 * evidence about the array's first use. */
static void settle_evictions(struct life *life) {
    EACH_ENTRY (entry, life) {
        if (entry->leg != LEG_PASSED)
            continue;
        entry->class = competes_for_room(life, &entry->tally) ? CLASS_EVICTED : CLASS_NONE;
        entry->tally.bytes = entry->tally.count * bytes_in_a_launch(life);
        entry->tally.peak = life->kept_bytes;
    }
    if (life_leg(life, CLASS_EVICTED, LEG_TO_GPU).bytes +
            life_leg(life, CLASS_EVICTED, LEG_PREFETCH).bytes +
            life_flow(life, FLOW_IN_PLACE_EVICTED).count >
        0)
        return;
    const enum traffic_class first_use =
        has_class(life, CLASS_COLD) ? CLASS_COLD : CLASS_FIRST_TOUCH;
    EACH_ENTRY (entry, life) {
        if (entry->class != CLASS_EVICTED || entry->leg == LEG_PASSED)
            continue;
        entry->class = entry->leg == LEG_EVICTION ? first_use : CLASS_NONE;
        entry->leg = LEG_LASTING_EVICTION;
    }
}

/* An array bounces for its own sake if, on most trips, each side faults on a page that is its
 * alone. Otherwise it is dragged along, or shares its page. */
static void settle_sharing(struct life *life) {
    const uint64_t trips = MAX(life_leg(life, CLASS_BOUNCING, LEG_TO_GPU).peak,
                               life_leg(life, CLASS_THRASHING, LEG_TO_GPU).peak);
    const uint64_t own =
        MIN(life_flow(life, FLOW_OWN_FETCH).count, life_flow(life, FLOW_OWN_DEPARTURE).count);
    const bool has_mates = life_flow(life, FLOW_PAGE_MATE).count > 0;
    if (life->shares_block && (trips > 0 ? 2 * own < trips : has_mates)) {
        rename_class(life, CLASS_BOUNCING, CLASS_SHARED_PAGE);
        rename_class(life, CLASS_THRASHING, CLASS_SHARED_PAGE);
    }
    const enum traffic_class of_pool =
        has_class(life, CLASS_BOUNCING) ? CLASS_BOUNCING : CLASS_NONE;
    const enum traffic_class of_page =
        has_class(life, CLASS_SHARED_PAGE) ? CLASS_SHARED_PAGE : CLASS_NONE;
    EACH_ENTRY (entry, life) {
        if (entry->leg == LEG_PAGE_MATE || entry->leg == LEG_POOL_MATE)
            entry->class = entry->leg == LEG_PAGE_MATE ? of_page : of_pool;
    }
}

/* Kokkos reads and writes a View's header on the host when it allocates and frees the View. The
 * traffic that this causes, and the same share of the way back, is marked so that the allocating
 * code gets the blame. */
static void mark_for_headers(struct life *life, enum traffic_class class) {
    const uint64_t all = life_leg(life, class, LEG_TO_HOST).bytes;
    uint64_t by_headers = 0;
    EACH_ENTRY (entry, life) {
        if (entry->class == class && entry->circumstances & BY_HEADERS)
            by_headers += entry->tally.bytes;
    }
    for (size_t i = 0, count = life->entries.count; i < count && by_headers > 0; i++) {
        const struct flow_entry *const entry = &life->entries.items[i];
        if (entry->class != class || entry->leg == LEG_TO_HOST || entry->leg >= COSTLY_LEGS)
            continue;
        split_entry(life, i, by_headers, all, class);
        life->entries.items[by_headers < all ? life->entries.count - 1 : i].circumstances |=
            BY_HEADERS;
    }
}

/* These have a class only if their allocations turn out to churn. */
static void find_churn(struct life *life) {
    const bool is_reused = life_flow(life, FLOW_REUSE).peak >= REPLACEMENTS_MIN;
    EACH_ENTRY (entry, life) {
        if (entry->flow == FLOW_REUSE && !is_reused)
            entry->class = CLASS_NONE;
        if (entry->class == CLASS_COLD && entry->circumstances & BY_HEADERS)
            entry->class = CLASS_CHURN;
    }
}

/* Finds an array that the GPU fills and the host then overwrites. It does not count if a kernel
 * ran after the memset, or if the host writes only a part, since the fill may then be needed. */
static void find_overwritten_fill(struct life *life) {
    const struct tally written = life_flow(life, FLOW_OVERWRITE);
    if (written.bytes < life->size - life->size / 4 || has_class(life, CLASS_BOUNCING) ||
        has_class(life, CLASS_THRASHING) || has_class(life, CLASS_SHARED_PAGE))
        return;
    bool is_filled = written.peak > 0;
    EACH_ENTRY (entry, life) {
        if (entry->flow == FLOW_FIRST_TOUCH && written.peak > 0 && is_memset(life, entry))
            return;
        is_filled |= entry->flow == FLOW_FIRST_TOUCH;
    }
    if (!is_filled)
        return;
    claim(life, CLASS_OVERWRITTEN, FLOW(EARLY_DEPARTURE), written.bytes);
    rename_class(life, CLASS_FIRST_TOUCH, CLASS_OVERWRITTEN);
}

static void find_host_only(struct life *life) {
    if (life->meets_gpu || life_flow(life, FLOW_HOST_FAULT).count < HOST_ONLY_FAULTS_MIN ||
        life->size < COLD_BYTES_MIN / 2)
        return;
    EACH_ENTRY (entry, life) {
        entry->class = entry->flow == FLOW_HOST_FAULT ? CLASS_HOST_ONLY : entry->class;
    }
}

bool does_host_take_turns(const struct life *life) {
    const struct tally turns = life_flow(life, FLOW_HOST_TURN);
    const uint64_t read = life_leg(life, CLASS_IN_PLACE, LEG_IN_PLACE).bytes;
    return (turns.count >= STEPS_MIN ? MIN(read, life_flow(life, FLOW_KERNEL_TURN).bytes) : read) /
               2 <=
           turns.bytes;
}

/* Some memory belongs on the host: a buffer that the host and the kernels use in turn, which is
 * small beside the program's arrays; and what kernels use for less time than a move would take. */
static void settle_use_in_place(struct life *life) {
    const struct tally use = life_leg(life, CLASS_IN_PLACE, LEG_IN_PLACE);
    if (use.count == 0 || life_flow(life, FLOW_IN_PLACE_EVICTED).count > 0)
        return;
    const bool is_buffer = does_host_take_turns(life) &&
                           use.peak <= life->capacity->largest_passed_bytes / BUFFER_SHARE;
    if (is_buffer || use.bytes < use.peak)
        rename_class(life, CLASS_IN_PLACE, CLASS_NONE);
}

/* Where two phases use a large array in turn, the driver can flag a page at which they meet. That
 * does not make all of its block thrash. */
static void ignore_stray_flags(struct life *life) {
    struct census *const census = life->census;
    const struct marked_ranges *const pages = &census->sets[SET_THRASHING];
    const struct tally flags = life_flow(life, FLOW_THRASH_FLAG);
    if (flags.count >= TRIPS_MIN || flags.peak > SCALAR_PART_BYTES ||
        pages->bytes < DRIVER_BLOCK_SIZE || census->sets[SET_BOUNCING].count > 0 ||
        census->moves[SET_THRASHING].returned / TRIPS_MIN < pages->bytes / 2)
        return;
    census->sets[SET_BOUNCING] = *pages;
    census->moves[SET_BOUNCING] = census->moves[SET_THRASHING];
    census->sets[SET_THRASHING] = (struct marked_ranges){0};
    rename_class(life, CLASS_THRASHING, CLASS_BOUNCING);
}

void classify(struct life *life) {
    EACH_ENTRY (entry, life) {
        entry->class = first_classes[entry->flow].class;
        entry->leg = first_classes[entry->flow].leg;
    }
    share_first_touches(life);
    ignore_stray_flags(life);
    /* Pages that thrashed in the end have that class from their start, unless that was between
     * GPUs. */
    const struct marked_ranges *const sets = life->census->sets;
    if (sets[SET_THRASHING].count > 0 && sets[SET_BOUNCING].count == 0)
        rename_class(life, CLASS_BOUNCING, CLASS_THRASHING);
    if (sets[SET_THRASHING].count == 0 && sets[SET_HOPPING].count > 0)
        rename_class(life, CLASS_THRASHING, CLASS_BETWEEN_GPUS);
    claim_repeats(life, CLASS_THRASHING, SET_THRASHING);
    claim_repeats(life, CLASS_BOUNCING, SET_BOUNCING);
    claim_repeats(life, CLASS_BETWEEN_GPUS, SET_HOPPING);
    if (has_class(life, CLASS_WASTED))
        claim(life, CLASS_WASTED, FLOW(PREFETCH_TO_GPU) | FLOW(REFETCH_BY_PREFETCH),
              life_flow(life, FLOW_WASTE_PULLED_BACK).bytes +
                  life_flow(life, FLOW_WASTE_EVICTED).bytes);
    settle_copies(life);
    settle_evictions(life);
    settle_sharing(life);
    static const enum traffic_class leaving[] = {CLASS_BOUNCING, CLASS_THRASHING,
                                                 CLASS_SHARED_PAGE};
    for (size_t i = 0; i < COUNT_OF(leaving); i++)
        mark_for_headers(life, leaving[i]);
    find_churn(life);
    find_overwritten_fill(life);
    find_host_only(life);
    settle_use_in_place(life);
    settle_calls(life);
}
