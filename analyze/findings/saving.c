#include "analyze/findings/saving.h"

struct saving saving_of(const struct run *run, const struct tally *involved, enum cure cure) {
    if (cure == CURE_UNKNOWN || run->lacks_waits)
        return (struct saving){0};
    const bool prefetches = cure == CURE_PREFETCHES;
    return (struct saving){.gpu_ns = prefetches ? involved->gpu_spared_ns : involved->gpu_wait_ns,
                           .host_ns =
                               prefetches ? involved->host_spared_ns : involved->host_wait_ns,
                           .hidden_ns = involved->hidden_ns,
                           .is_known = true,
                           .is_bound = cure == CURE_AT_BEST_REMOVES};
}

void saving_add(struct saving *sum, const struct saving *part) {
    sum->gpu_ns += part->gpu_ns;
    sum->host_ns += part->host_ns;
    sum->hidden_ns += part->hidden_ns;
    sum->bound_ns += part->is_bound ? saving_likely_ns(part) : 0;
    sum->is_known |= part->is_known;
    sum->is_bound = 2 * sum->bound_ns > saving_likely_ns(sum);
}
