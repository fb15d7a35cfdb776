#include "analyze/findings/diagnosis.h"

enum { LARGE_BYTES = 16 << 20, HOST_PERCENT_MIN = 90 };

/* Without a NUMA node of its own, a GPU cannot hold system memory where samples would see it. */
void find_remote_resident(struct diagnosis *diagnosis) {
    const uint64_t size = size_of(diagnosis).size_bytes;
    const uint64_t percent = prorate(100, sum_of(diagnosis, FACT_SAMPLED_BUSY_ON_HOST).bytes,
                                     sum_of(diagnosis, FACT_SAMPLED_BUSY).bytes);
    if (kind_of(diagnosis) != KIND_SYSTEM || size < LARGE_BYTES || percent < HOST_PERCENT_MIN ||
        !diagnosis->run->has_gpu_node)
        return;
    struct situation situation = situation_of(diagnosis, PROBLEM_REMOTE, 0);
    situation.moves_to_gpu = true;
    struct finding *const finding = add_finding(diagnosis, &(struct tally){0}, &situation);
    finding->has_cost = false;
    buffer_add(&finding->headline, " stayed in host memory while kernels ran");
    add_sentence(&finding->evidence,
                 "%u%% of its %s was on the host in the samples taken then. The kernels may or "
                 "may not have used it: remote accesses leave no record.",
                 (unsigned)percent, bytes_text(size).text);
}
