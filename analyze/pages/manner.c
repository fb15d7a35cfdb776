#include "analyze/pages/manner.h"

/* Use is sparse where faults bring under a quarter of each block, over at least this many. */
enum { SPARSE_SHARE = 4, SPARSE_BLOCKS_MIN = 4 };

static bool are_blocks_thin(const struct study *study, enum flow visits) {
    const uint64_t fetched = flow_bytes(study, FLOW_ARRIVAL) + flow_bytes(study, FLOW_REFETCH);
    const struct marked_ranges *const pages = &study->life->census->sets[SET_FETCHED];
    return fetched > 0 &&
           fetched / DRIVER_BLOCK_SIZE < life_flow(study->life, visits).count / SPARSE_SHARE &&
           pages->count > 0 &&
           extent_of(pages, study->life->size, study->around->kind).bytes / DRIVER_BLOCK_SIZE >=
               SPARSE_BLOCKS_MIN;
}

/* Whether each launch fetches a little of many blocks. That differs from working through the array
 * in slices, where a launch shares at most one block with the launch before. */
static bool is_spread(const struct study *study) {
    const struct tally touches = life_flow(study->life, FLOW_BLOCK_TOUCH);
    const uint64_t visits = life_flow(study->life, FLOW_BLOCK_VISIT).count,
                   revisits = touches.count - visits;
    return (revisits > 0 && revisits >= visits / 2 && revisits >= 2 * (touches.occasions - 1)) ||
           (touches.count >= SPARSE_BLOCKS_MIN * touches.occasions &&
            are_blocks_thin(study, FLOW_BLOCK_TOUCH));
}

/* Use is sparse if little of each block arrives while the block is on the GPU. This does not
 * depend on the order of the faults. Blocks that fill up over many launches are not sparse, since
 * a prefetch pays for them, unless the GPU is too full to keep them. */
static bool is_sparse(const struct study *study, pattern fit) {
    return (study->class == CLASS_COLD || study->class == CLASS_EVICTED) &&
           (are_blocks_thin(study, FLOW_BLOCK_VISIT) || (fit & GPU_IS_FULL && is_spread(study)));
}

/* Whether the array should be prefetched slice by slice. That pays if the slices are large, if the
 * host already takes earlier ones back, or if the GPU has no room for all of them. */
static pattern slices_of(const struct study *study, pattern fit) {
    if (!is_first_use(study->class) || is_spread(study) ||
        (study->life->kept_bytes > 0 && !(fit & GPU_IS_FULL)))
        return 0;
    const struct tally arrivals =
        life_flow(study->life, study->class == CLASS_COLD ? FLOW_ARRIVAL : FLOW_FIRST_TOUCH);
    const struct tally departures = life_flow(study->life, FLOW_EARLY_DEPARTURE);
    const uint64_t launches = MIN(arrivals.occasions, study->life->passes);
    const uint64_t span = arrivals.lateness - first_step_of(&arrivals);
    const bool overlaps_host = study->class == CLASS_COLD && departures.count > 0 && span > 1 &&
                               first_step_of(&departures) + 1 < arrivals.lateness;
    if (arrivals.bytes / TRIPS_MIN >= study->extent.bytes)
        return 0; /* the same pages come again and again */
    const bool are_large = launches >= STEPS_MIN && arrivals.bytes / launches > DRIVER_BLOCK_SIZE;
    const bool are_crowded =
        fit & GPU_IS_FULL && launches > 1 && study->extent.bytes > DRIVER_BLOCK_SIZE;
    return pattern_if(overlaps_host || are_large || are_crowded, IN_SLICES | VARIES_BY_STEP) |
           pattern_if(overlaps_host && departures.occasions >= STEPS_MIN, IN_SLICES_ON_HOST);
}

/* Whether a memset of this array pushes the array itself out of the GPU. An array that is only
 * evicted by another one's memset holds data, which the cure would overwrite. */
static bool is_flooded(const struct study *study) {
    uint64_t bytes = 0;
    EACH_ENTRY (entry, study->life) {
        if (entry->flow == FLOW_OWN_EVICTION && is_memset(study->life, entry))
            bytes += entry->tally.bytes;
    }
    return bytes > flow_bytes(study, FLOW_EVICTION) / 2 && bytes >= study->life->size / 4 &&
           (is_first_use(study->class) || study->class == CLASS_EVICTED);
}

/* Whether prefetches keep bringing pages to the GPU that are advised to stay on the host. Doing so
 * once may be on purpose, as before a phase that needs them. */
static bool overrides_advice(const struct study *study) {
    uint64_t occasions = 0;
    EACH_ENTRY (entry, study->life) {
        const bool is_to_gpu =
            entry->flow == FLOW_PREFETCH_TO_GPU || entry->flow == FLOW_REFETCH_BY_PREFETCH;
        occasions +=
            is_to_gpu && entry->circumstances & HAS_PREFER_HOST ? entry->tally.occasions : 0;
    }
    return occasions > 1 && (study->class == CLASS_EVICTED || study->class == CLASS_WASTED);
}

/* The driver's own prefetches drag pages between GPUs that keep to their own parts, but those GPUs
 * do not fault on the same ones. */
static pattern pattern_between_gpus(const struct study *study) {
    uint32_t writer = 0;
    bool has_second_writer = false;
    EACH_ENTRY (entry, study->life) {
        has_second_writer |=
            entry->flow == FLOW_GPU_WRITE && writer && writer != entry->code.device;
        writer = entry->flow == FLOW_GPU_WRITE ? entry->code.device : writer;
    }
    const uint64_t common = life_flow(study->life, FLOW_COMMON_HOP).count;
    /* An update faults as a read. But nobody only reads an array that holds no data. */
    const bool is_updated = !writer && life_flow(study->life, FLOW_EMPTY_HOP).count > 0;
    return pattern_if(is_updated, GPU_WRITES | SEVERAL_GPUS_WRITE) |
           pattern_if(3 * leg_bytes(study, LEG_PREFETCH) >= leg_bytes(study, LEG_TO_GPU),
                      BY_PREFETCH) |
           pattern_if(study->life->census->is_staged, IS_STAGED) |
           pattern_if(has_second_writer, SEVERAL_GPUS_WRITE) |
           pattern_if(3 * common > life_flow(study->life, FLOW_FAULTED_HOP).count &&
                          study->extent.bytes > study->life->size / 2,
                      IS_COMMON);
}

pattern manner_of(const struct study *study, pattern fit) {
    return slices_of(study, fit) | pattern_if(is_sparse(study, fit), IS_SPARSE) |
           pattern_if(is_flooded(study), IS_FLOODED) |
           pattern_if(overrides_advice(study), OVERRIDES_ADVICE) |
           (study->class == CLASS_BETWEEN_GPUS ? pattern_between_gpus(study) : 0);
}
