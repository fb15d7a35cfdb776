#include "analyze/findings/diagnosis.h"

#include <string.h>

/* Moving a small part of a large array by prefetch would cost more than its faults do. */
static bool is_small_part(const struct diagnosis *diagnosis, const struct tally *returns) {
    const struct allocation_values size = size_of(diagnosis);
    const uint64_t histories = diagnosis->family == diagnosis->allocation ? size.instances : 1;
    return returns->bytes / returns->peak / histories < size.size_bytes / 4;
}

static void advise(const struct diagnosis *diagnosis, struct finding *finding,
                   const struct tally *returns) {
    const uint32_t in_place = untried(diagnosis, REMEDY_PREFER_GPU | REMEDY_ACCESSED_BY_HOST);
    const uint32_t prefetches =
        untried(diagnosis, REMEDY_PREFETCH_TO_GPU | REMEDY_PREFETCH_TO_HOST);
    const char *const mode =
        profile_setting(diagnosis->profile, TABLE_PROPERTIES, UM_PROPERTY_COHERENT_MODE);
    const bool host_reaches_gpu =
        diagnosis->run->is_coherent && !(mode && strcmp(mode, "driver") == 0);
    if (host_reaches_gpu && in_place) {
        add_sentence(&finding->advice,
                     "keep it on the GPU and let the host use it there. After allocating:");
        add_calls(diagnosis, finding, in_place);
        return;
    }
    add_sentence(&finding->advice, "move the host's step to the GPU.");
    if (!prefetches) {
        add_sentence(&finding->advice,
                     "It is already prefetched both ways, so check that those calls cover "
                     "the pages used, and finish first.");
        return;
    }
    add_sentence(&finding->advice, "Failing that, prefetch %s%s%s%s:",
                 is_small_part(diagnosis, returns) ? "just the part that both use" : "it",
                 prefetches & REMEDY_PREFETCH_TO_GPU ? " to the GPU before the kernel" : "",
                 prefetches & (prefetches - 1) ? " and" : "",
                 prefetches & REMEDY_PREFETCH_TO_HOST ? " to the host before that step" : "");
    add_calls(diagnosis, finding, prefetches);
}

void find_ping_pong(struct diagnosis *diagnosis) {
    const struct tally returns = with_way_out(diagnosis->facts, sum_of(diagnosis, FACT_RETURN));
    if (returns.peak < TRIPS_MIN)
        return;
    struct finding *const finding = add_finding(diagnosis, &returns);
    buffer_printf(&finding->headline, " %s between host and GPU %s times",
                  is_small_part(diagnosis, &returns) ? "has pages that bounce" : "bounces",
                  grouped_text(returns.peak).text);
    add_sentence(&finding->evidence, "%s left by fault and came back.",
                 bytes_text(returns.bytes).text);
    add_both_sides(diagnosis, &finding->evidence, FACT_RETURN, FACT_DEPARTURE);
    if (diagnosis->family != diagnosis->allocation &&
        add_partners(diagnosis, &finding->evidence, FACT_SHARES_POOL_PAGE_WITH,
                     " Its pages also hold other pieces of its pool: ", "others of its name"))
        add_sentence(&finding->evidence,
                     "If the two sides use different pieces, take those from different pools.");
    if (has_fact(diagnosis, FACT_MAYBE_REUSED))
        add_sentence(&finding->evidence,
                     "The program freed and allocated meanwhile, so some of these may be "
                     "new arrays at old addresses.");
    advise(diagnosis, finding, &returns);
}
