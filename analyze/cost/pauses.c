#include "analyze/cost/pauses.h"

#include "analyze/base/memory.h"
#include "analyze/cost/constants.h"

#include <string.h>

enum {
    OUTLIER_FACTOR = 4, /* times the usual work on a byte: the program did something else */
    POINTS_MIN = 4,
    STANDARD_ERRORS_MIN = 3, /* by which a fitted cost must stand clear of 0 */
};

struct sums {
    double n, x, y, xx, xy, yy;
};

/* Leaves out the pauses that are far longer than `pace`, in nanoseconds a byte, explains. */
static struct sums sums_of(const struct burst *bursts, size_t count, double pace) {
    struct sums sums = {0};
    for (size_t i = 0; i < count; i++) {
        const double x = (double)bursts[i].bytes;
        const double y = (double)bursts[i].pause_ns;
        if (y <= LATENCY_MAX_NS + OUTLIER_FACTOR * pace * x)
            sums = (struct sums){sums.n + 1,      sums.x + x,      sums.y + y,
                                 sums.xx + x * x, sums.xy + x * y, sums.yy + y * y};
    }
    return sums;
}

/* Least squares. It fails where the sizes are too alike, or the pauses too scattered, to tell the
 * two apart. */
static bool fit_latency(const struct burst *bursts, size_t count, uint64_t *latency_ns) {
    struct sums sums = sums_of(bursts, count, (double)UINT64_MAX);
    for (double before = sums.n + 1; sums.n >= POINTS_MIN && sums.n < before;) {
        before = sums.n;
        sums = sums_of(bursts, count, sums.y / MAX(sums.x, 1));
    }
    const double spread = sums.n * sums.xx - sums.x * sums.x;
    if (sums.n < POINTS_MIN || 10 * spread <= sums.x * sums.x)
        return false;
    const double slope = MAX((sums.n * sums.xy - sums.x * sums.y) / spread, 0);
    const double intercept = (sums.y - slope * sums.x) / sums.n;
    const double scatter = (sums.yy - intercept * sums.y - slope * sums.xy) / (sums.n - 2);
    const double variance = scatter * sums.xx / spread; /* of the intercept */
    if (intercept <= 0 || intercept > LATENCY_MAX_NS ||
        intercept * intercept < variance * STANDARD_ERRORS_MIN * STANDARD_ERRORS_MIN)
        return false;
    *latency_ns = (uint64_t)intercept;
    return true;
}

/* Where many threads fault at once, some are always waiting, so all of a short pause is lost. */
static void settle_window(struct pauses *pauses, const struct pace *pace) {
    size_t parallel = 0;
    for (size_t i = 0; i < pauses->count; i++)
        parallel += pauses->bursts[i].is_parallel;
    const bool is_parallel = 2 * parallel > pauses->count;
    if (!is_parallel && fit_latency(pauses->bursts, pauses->count, &pauses->latency_ns)) {
        pauses->has_fit = true;
        pauses->fitted_ns += pauses->count * pauses->latency_ns;
        pauses->count = 0;
    }
    for (size_t i = 0; i < pauses->count; i++) {
        const uint64_t pause_ns = pauses->bursts[i].pause_ns;
        if (is_parallel && pause_ns <= LATENCY_MAX_NS)
            pauses->fitted_ns += pause_ns;
        else if (pauses->has_fit)
            pauses->fitted_ns += MIN(pause_ns, pauses->latency_ns);
        else
            pauses->guessed_ns += MIN(pause_ns, pace->latency_ns);
    }
    pauses->count = 0;
}

void pauses_next_burst(struct pauses *pauses, const struct pace *pace, uint64_t start) {
    if (pauses->is_open) {
        pauses->busy_ns += pauses->end - pauses->start;
        pauses->bursts[pauses->count++] =
            (struct burst){pauses->open.bytes, start - pauses->end, pauses->open.is_parallel};
    } else {
        pauses->first_start = start;
    }
    if (pauses->count == BURSTS_FITTED)
        settle_window(pauses, pace);
    pauses->open = (struct burst){0};
    pauses->is_open = true;
    pauses->faulted_end = 0;
    pauses->start = pauses->end = start;
}

/* The first fault has no pause before it, and is taken to cost what the others did. */
void pauses_close(struct pauses *pauses, const struct pace *pace) {
    if (!pauses->is_open)
        return;
    pauses->busy_ns += pauses->end - pauses->start;
    settle_window(pauses, pace);
    if (pauses->has_fit)
        pauses->fitted_ns += pauses->latency_ns;
    else
        pauses->guessed_ns += pace->latency_ns;
}

void pauses_reset(struct pauses *pauses) {
    memset(pauses, 0, offsetof(struct pauses, bursts));
}
