#include "analyze/model/traffic.h"

#include "analyze/base/memory.h"

int tally_compare(const struct tally *a, const struct tally *b) {
    const bool a_shows = a->hidden_ns <= a->gpu_wait_ns, b_shows = b->hidden_ns <= b->gpu_wait_ns;
    if (a_shows != b_shows)
        return COMPARE(a_shows, b_shows);
    return a->bytes != b->bytes ? COMPARE(a->bytes, b->bytes) : COMPARE(a->count, b->count);
}

struct tally tally_split(struct tally *tally, uint64_t part, uint64_t whole) {
    struct tally taken = *tally;
#define TAKE(member) tally->member -= taken.member = prorate(tally->member, part, whole);
    TALLY_SUMS(TAKE)
    return taken;
}

void tally_fit_waits(struct tally *tally, uint64_t run_ns, uint64_t all_waits_ns) {
    uint64_t *const times[] = {&tally->gpu_wait_ns,    &tally->gpu_spared_ns, &tally->host_wait_ns,
                               &tally->host_spared_ns, &tally->hidden_ns,     &tally->below_ns,
                               &tally->above_ns};
    for (size_t i = 0; i < COUNT_OF(times) && all_waits_ns > run_ns; i++)
        *times[i] = prorate(*times[i], run_ns, all_waits_ns);
}

enum page_set set_of_class(enum traffic_class class) {
    switch (class) {
    case CLASS_COLD:
        return SET_FETCHED;
    case CLASS_FIRST_TOUCH:
        return SET_FIRST_TOUCHED;
    case CLASS_OVERWRITTEN:
        return SET_READ_BACK;
    case CLASS_BOUNCING:
        return SET_BOUNCING;
    case CLASS_THRASHING:
        return SET_THRASHING;
    case CLASS_EVICTED:
        return SET_EVICTED;
    case CLASS_WASTED:
        return SET_WASTED;
    case CLASS_BETWEEN_GPUS:
        return SET_HOPPING;
    case CLASS_WRITTEN_COPIES:
        return SET_COPIED_AGAIN;
    default:
        return SET_COUNT;
    }
}
