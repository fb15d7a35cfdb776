/* Bursts are sorted by size, in powers of two, and the line goes through each size's mean pause.
 * It is the mean and not the median because a loop over several arrays faults on them in turn, and
 * only one of those pauses holds the work. A size's few longest pauses are cut down to the next
 * one, since the program may have done something else in them. */
#include "analyze/cost/pauses.h"

#include "analyze/base/memory.h"
#include "analyze/cost/constants.h"

#include <string.h>

enum {
    SIZES = 16,
    OUTLIER_SHARE = 8, /* one pause in this many is cut, */
    OUTLIERS_MAX = 3,  /* but no more than these of one size */
    POINTS_MIN = 4,
    STANDARD_ERRORS_MIN = 3, /* by which a fitted cost must stand clear of 0 */
};

/* x is a burst's bytes, and y its pause. */
struct sums {
    double n, x, y, xx, xy, yy;
};

struct size {
    size_t count;
    double x, y, yy;
    double longest[OUTLIERS_MAX + 1];
};

static void add_burst(struct size *size, const struct burst *burst) {
    double pause = (double)burst->pause_ns;
    size->count++;
    size->x += (double)burst->bytes;
    size->y += pause;
    size->yy += pause * pause;
#pragma GCC unroll 4
    for (size_t i = 0; i <= OUTLIERS_MAX; i++) {
        const double longer = MAX(size->longest[i], pause);
        pause = MIN(size->longest[i], pause);
        size->longest[i] = longer;
    }
}

static void add_size(struct sums *sums, struct size size) {
    const size_t cut = MIN((size.count + OUTLIER_SHARE - 2) / OUTLIER_SHARE, OUTLIERS_MAX);
    for (size_t i = 0; i < cut; i++) {
        size.y -= size.longest[i] - size.longest[cut];
        size.yy -= size.longest[i] * size.longest[i] - size.longest[cut] * size.longest[cut];
    }
    const double mean_x = size.x / (double)size.count;
    *sums =
        (struct sums){sums->n + (double)size.count, sums->x + size.x,           sums->y + size.y,
                      sums->xx + mean_x * size.x,   sums->xy + mean_x * size.y, sums->yy + size.yy};
}

static struct sums sums_of(const struct burst *bursts, size_t count) {
    struct size sizes[SIZES] = {0};
    for (size_t i = 0; i < count; i++) {
        const uint64_t grains = (MAX(bursts[i].bytes, 1) - 1) / GRAIN_SIZE;
        add_burst(&sizes[MIN(63 - __builtin_clzll(2 * grains + 1), SIZES - 1)], &bursts[i]);
    }
    struct sums sums = {0};
    for (size_t i = 0; i < SIZES; i++) {
        if (sizes[i].count > 0)
            add_size(&sums, sizes[i]);
    }
    return sums;
}

/* Least squares. It fails where the sizes are too alike, or the pauses too scattered, to tell the
 * fault from the work. */
static bool fit_latency(const struct burst *bursts, size_t count, uint64_t *latency_ns) {
    if (count < POINTS_MIN)
        return false;
    const struct sums sums = sums_of(bursts, count);
    const double spread = sums.n * sums.xx - sums.x * sums.x;
    if (10 * spread <= sums.x * sums.x)
        return false;
    const double slope = MAX((sums.n * sums.xy - sums.x * sums.y) / spread, 0);
    const double intercept = (sums.y - slope * sums.x) / sums.n;
    const double scatter = (sums.yy - intercept * sums.y - slope * sums.xy) / (sums.n - 2);
    const double variance = scatter * sums.xx / spread; /* of the intercept */
    if (intercept < 1 || intercept > LATENCY_MAX_NS ||
        intercept * intercept < variance * STANDARD_ERRORS_MIN * STANDARD_ERRORS_MIN)
        return false;
    *latency_ns = (uint64_t)intercept;
    return true;
}

static void add_unfitted(struct pauses *pauses, const struct pace *pace, uint64_t pause_ns) {
    if (pauses->latency_ns > 0)
        pauses->fitted_ns += MIN(pause_ns, pauses->latency_ns);
    else
        pauses->guessed_ns += MIN(pause_ns, pace->latency_ns);
}

/* Where many threads fault at once, some are always waiting, so all of a pause is lost. */
static void settle_window(struct pauses *pauses, const struct pace *pace) {
    size_t parallel = 0;
    for (size_t i = 0; i < pauses->count; i++)
        parallel += pauses->bursts[i].is_parallel;
    const bool is_parallel = 2 * parallel > pauses->count;
    if (!is_parallel && fit_latency(pauses->bursts, pauses->count, &pauses->latency_ns)) {
        pauses->fitted_ns += pauses->count * pauses->latency_ns;
        pauses->count = 0;
    }
    for (size_t i = 0; i < pauses->count; i++) {
        const uint64_t pause_ns = pauses->bursts[i].pause_ns;
        if (!is_parallel)
            add_unfitted(pauses, pace, pause_ns);
        else if (pause_ns <= LATENCY_MAX_NS)
            pauses->fitted_ns += pause_ns;
        else
            pauses->guessed_ns += LATENCY_MAX_NS;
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
    add_unfitted(pauses, pace, UINT64_MAX);
}

void pauses_reset(struct pauses *pauses) {
    memset(pauses, 0, offsetof(struct pauses, latency_ns));
}
