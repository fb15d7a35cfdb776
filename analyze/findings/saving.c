/* A saving is the waiting time that the cure removes. Its range comes from how far those waits may
 * be off. The range is never narrower than RANGE_PERCENT allows, since even measured savings vary.
 * Its top end also allows for hidden waits, and for a prefetch that is faster than assumed. */
#include "analyze/findings/saving.h"

#include "analyze/cost/link.h"

#include <math.h>

/* A prefetch may take 1/PREFETCH_DOUBT_SHARE less time than assumed. Newer cards reach 23 GB/s. */
enum { PREFETCH_DOUBT_SHARE = 4 };

static uint64_t times(uint64_t ns, double factor) {
    return (uint64_t)MIN((double)ns * factor, (double)INT64_MAX);
}

struct saving saving_of(const struct run *run, const struct tally *involved, enum cure cure) {
    if (cure == CURE_UNKNOWN || run->lacks_waits)
        return (struct saving){0};
    const bool prefetches = cure == CURE_PREFETCHES;
    struct saving saving = {.gpu_ns = prefetches ? involved->gpu_spared_ns : involved->gpu_wait_ns,
                            .host_ns =
                                prefetches ? involved->host_spared_ns : involved->host_wait_ns,
                            .hidden_ns = involved->hidden_ns,
                            .is_known = true};
    const uint64_t wait_ns = tally_wait_ns(involved), likely_ns = saving_likely_ns(&saving);
    const double narrowest = sqrt(RANGE_PERCENT / 100.0), whole = (double)MAX(wait_ns, 1);
    const double lowest = MIN(1 - (double)involved->below_ns / whole, 1 / narrowest);
    const double highest = MAX(1 + (double)involved->above_ns / whole, narrowest);
    saving.low_ns = cure == CURE_AT_BEST_REMOVES ? 0 : times(likely_ns, MAX(lowest, 0));
    saving.high_ns = times(likely_ns, highest) + saving.hidden_ns +
                     (wait_ns - MIN(wait_ns, likely_ns)) / PREFETCH_DOUBT_SHARE;
    saving.high_ns = MAX(MIN(saving.high_ns, run->active_ns), likely_ns);
    return saving;
}

/* Uses the PCIe rate everywhere: published prefetch times on a GH200 are no faster. */
uint64_t time_to_move_ns(const struct profile *profile, const struct traffic_rows *rows) {
    return time_at_rate(traffic_sum(profile, rows, LEG(EXTENT)).bytes, PCIE_PREFETCH_RATE);
}

void saving_add(struct saving *sum, const struct saving *part, const struct run *run) {
    sum->gpu_ns += part->gpu_ns;
    sum->host_ns += part->host_ns;
    sum->hidden_ns += part->hidden_ns;
    sum->low_ns += part->low_ns;
    sum->high_ns = MAX(MIN(sum->high_ns + part->high_ns, run->active_ns), saving_likely_ns(sum));
    sum->is_known |= part->is_known;
}
