#include "analyze/findings/saving.h"

#include "analyze/base/units.h"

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

void buffer_add_saving(struct buffer *out, const struct run *run, const struct saving *saving) {
    const uint64_t ns = saving_shown_ns(saving) / MAX(run->active_processes, 1);
    buffer_printf(out, "%s %s", saving_qualifier(saving), duration_text(ns).text);
    if (run->active_processes > 1)
        buffer_add(out, run->active_processes == run->ranks.count ? " per rank" : " per process");
}
