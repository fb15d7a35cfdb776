#include "analyze/findings/diagnosis.h"

enum { LARGE_BYTES = 16 << 20, HOST_PERCENT_MIN = 90 };

/* Without a NUMA node of its own, a GPU cannot hold system memory where samples would see it. */
static bool has_gpu_node(const struct profile *profile) {
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_DEVICES); id++) {
        struct device_values values;
        profile_values(profile, TABLE_DEVICES, id, &values);
        if (values.has_numa_node)
            return true;
    }
    return false;
}

void find_remote_resident(struct diagnosis *diagnosis) {
    const uint64_t size = size_of(diagnosis).size_bytes;
    const uint64_t percent = prorate(100, sum_of(diagnosis, FACT_SAMPLED_BUSY_ON_HOST).bytes,
                                     sum_of(diagnosis, FACT_SAMPLED_BUSY).bytes);
    if (kind_of(diagnosis) != KIND_SYSTEM || size < LARGE_BYTES || percent < HOST_PERCENT_MIN ||
        !has_gpu_node(diagnosis->profile))
        return;
    struct finding *const finding = add_finding(diagnosis, &(struct tally){0});
    finding->has_cost = false;
    buffer_add(&finding->headline, " stayed in host memory while kernels ran");
    add_sentence(&finding->evidence,
                 "%u%% of its %s was on the host in the samples taken then. The kernels may or "
                 "may not have used it: remote accesses leave no record.",
                 (unsigned)percent, bytes_text(size).text);
    const uint32_t remedies = untried(diagnosis, REMEDY_PREFETCH_TO_GPU);
    add_sentence(&finding->advice,
                 remedies ? "if kernels use it more than once, move it before the first of them:"
                          : "it is already prefetched, so check that the call covers it, and that "
                            "the GPU has room.");
    add_calls(diagnosis, finding, remedies);
}
