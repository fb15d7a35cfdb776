#include "lib/sources/faults/pace.h"

enum {
    TIME_PER_CREDIT = 100,
    SAMPLE_NS = 4000, /* a sample's cost in the kernel, on a slow virtual machine */
    LOST_SAMPLE_NS = 1000,
    RESUME_NS = 1000000,   /* the cost of sampling until a flood is noticed */
    FLOOD_GAP_NS = 125000, /* faults that come closer on average are a flood */
};

static uint64_t min(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

void um_credit_spend(struct um_credit *credit, uint64_t now, uint64_t nanoseconds) {
    credit->paid_off_at =
        (credit->paid_off_at > now ? credit->paid_off_at : now) + nanoseconds * TIME_PER_CREDIT;
}

int64_t um_credit_left(const struct um_credit *credit, uint64_t now) {
    const uint64_t owed = (credit->paid_off_at - min(now, credit->paid_off_at)) / TIME_PER_CREDIT;
    return UM_CREDIT_MAX_NS - (int64_t)owed;
}

static void start_window(struct um_pace *pace, const struct um_pace_reading *reading) {
    pace->window_start = reading->now;
    pace->faults_before_window = reading->faults;
    pace->seen_in_window = 0;
}

/* Both counts of faults can be too high: the process's includes the collector's own threads, and
 * perf's includes earlier losses that it reports late. So while both are known, the lower is
 * used. */
static void watch_for_flood(struct um_pace *pace, const struct um_pace_reading *reading) {
    pace->seen_in_window += reading->samples + reading->lost;
    const uint64_t counted = reading->faults - pace->faults_before_window;
    const uint64_t faults = pace->is_on ? min(counted, pace->seen_in_window) : counted;
    const uint64_t elapsed = reading->now - pace->window_start;
    const uint64_t window = pace->is_on ? UM_FLOOD_FAULTS * FLOOD_GAP_NS : UM_FLOOD_WINDOW_NS;
    if (faults < UM_FLOOD_FAULTS && elapsed < window)
        return;
    pace->is_flooded = elapsed < faults * FLOOD_GAP_NS;
    start_window(pace, reading);
}

bool um_pace_would_resume_for_call(const struct um_pace *pace, uint64_t now) {
    return um_credit_left(&pace->for_calls, now) >= RESUME_NS;
}

/* A pause in a flood looks like its end. So that such pauses cannot use up the credit, sampling
 * resumes without a CUDA call only while that credit is nearly full. */
static bool should_resume(const struct um_pace *pace, const struct um_pace_reading *reading) {
    if (reading->has_call_returned)
        return um_pace_would_resume_for_call(pace, reading->now);
    return !pace->is_flooded &&
           um_credit_left(&pace->for_calms, reading->now) >= UM_CREDIT_MAX_NS * 7 / 8;
}

void um_pace_update(struct um_pace *pace, const struct um_pace_reading *reading) {
    struct um_credit *const credit = pace->is_for_call ? &pace->for_calls : &pace->for_calms;
    /* The first reading is not charged, since it includes the one-time cost of setting up. */
    const uint64_t reader_ns = pace->reader_ns ? reading->reader_ns - pace->reader_ns : 0;
    const uint64_t kernel_ns = reading->samples * SAMPLE_NS + reading->lost * LOST_SAMPLE_NS;
    pace->reader_ns = reading->reader_ns;
    um_credit_spend(credit, reading->now, reader_ns + (pace->is_on ? kernel_ns : 0));
    watch_for_flood(pace, reading);
    pace->is_on &= !pace->is_flooded && um_credit_left(credit, reading->now) > 0;
    if (!pace->is_on && should_resume(pace, reading)) {
        pace->is_on = true;
        pace->is_flooded = false;
        pace->is_for_call = reading->has_call_returned;
        start_window(pace, reading);
    }
}
