#include "analyze/output/html/time_axis.h"

#include <stdlib.h>
#include <string.h>

enum {
    BUSY_COLUMNS = 2000,
    SLOTS = 1 << 22,
    GAPS_MAX = 32,
    GAP_SHARE = 8, /* a gap is long if it is 1/8 of the time that remains without it */
};

struct gap {
    uint64_t start, end;
};
struct gaps {
    VECTOR(struct gap) all;
};

static void mark_busy_slots(bool *is_busy, const struct gap *whole, uint64_t slot_ns,
                            const struct timeline *timeline, const struct report *report) {
    struct playback playback;
    playback_init(&playback, timeline, &report->view);
    uint64_t marked_until = 0;
    uint64_t last_sweep = UINT64_MAX;
    for (struct observation seen; playback_next(&playback, &seen);) {
        if (seen.kind == SEEN_PROCESS) {
            marked_until = 0;
            last_sweep = UINT64_MAX;
        }
        if (seen.kind == SEEN_RESIDENCY) {
            /* Sampled pages can move at any time between two sweeps. */
            seen.start = MIN(seen.start, last_sweep);
            last_sweep = seen.end;
        } else if (!(is_traffic(seen.kind) || seen.kind == SEEN_IN_PLACE) ||
                   seen.kind == SEEN_STALL) {
            continue;
        }
        const uint64_t start = MIN(MAX(seen.start, whole->start), whole->end) - whole->start;
        const uint64_t end = MIN(MAX(seen.end, whole->start), whole->end) - whole->start;
        const uint64_t first =
            seen.kind == SEEN_RESIDENCY ? start / slot_ns : MAX(start / slot_ns, marked_until);
        if (first <= end / slot_ns) {
            memset(is_busy + first, true, end / slot_ns - first + 1);
            marked_until = MAX(marked_until, end / slot_ns + 1);
        }
    }
    playback_finish(&playback);
}

static int longest_first(const void *left, const void *right, void *context) {
    (void)context;
    const struct gap *const a = left;
    const struct gap *const b = right;
    const int order = COMPARE(b->end - b->start, a->end - a->start);
    return order ? order : COMPARE(a->start, b->start);
}

static int earliest_first(const void *a, const void *b, void *context) {
    (void)context;
    return COMPARE(((const struct gap *)a)->start, ((const struct gap *)b)->start);
}

static uint64_t length_of(const struct gaps *gaps, size_t index) {
    return index < gaps->all.count ? gaps->all.items[index].end - gaps->all.items[index].start : 0;
}

/* Keeps the longest gaps, and returns the time that remains without them. The cut falls only where
 * the next gap is clearly shorter, so that gaps of about one length are treated alike. */
static uint64_t keep_long_gaps(struct gaps *gaps, uint64_t duration) {
    VECTOR_SORT(&gaps->all, longest_first, NULL);
    size_t kept = 0;
    uint64_t busy = duration;
    for (size_t i = 0; i < MIN(gaps->all.count, GAPS_MAX); i++) {
        const uint64_t length = length_of(gaps, i);
        duration -= length;
        if (duration > 0 && length >= duration / GAP_SHARE &&
            length_of(gaps, i + 1) <= duration / GAP_SHARE &&
            length_of(gaps, i + 1) < length - length / GAP_SHARE) {
            kept = i + 1;
            busy = duration;
        }
    }
    gaps->all.count = kept;
    VECTOR_SORT(&gaps->all, earliest_first, NULL);
    return busy;
}

static void add_busy_columns(struct time_axis *axis, uint64_t start, uint64_t end, uint64_t width) {
    const uint64_t count = (end - start + width - 1) / width;
    for (uint64_t i = 0; i < count; i++)
        VECTOR_PUSH(&axis->columns,
                    (struct time_column){start + prorate(end - start, i, count),
                                         start + prorate(end - start, i + 1, count), false});
}

static struct gap span_of(const struct timeline *timeline, const struct report *report) {
    const struct filters *const filters = &report->view.options.filters;
    const uint64_t longest = timeline_extent(timeline).longest_ns;
    const uint64_t end = MIN(MIN(longest, filters->to_ns), TIMELINE_TIME_MAX);
    const uint64_t start = MIN(filters->from_ns, end);
    return (struct gap){start, MAX(end, start + 1)};
}

void time_axis_init(struct time_axis *axis, const struct timeline *timeline,
                    const struct report *report) {
    const struct gap whole = span_of(timeline, report);
    const uint64_t slot_ns = (whole.end - whole.start) / SLOTS + 1;
    bool *const is_busy = allocate(SLOTS, sizeof *is_busy);
    mark_busy_slots(is_busy, &whole, slot_ns, timeline, report);
    struct gaps gaps = {0};
    for (uint64_t slot = 0; slot < SLOTS; slot++) {
        const uint64_t start = whole.start + slot * slot_ns;
        while (slot < SLOTS && !is_busy[slot])
            slot++;
        const uint64_t end = MIN(whole.start + slot * slot_ns, whole.end);
        if (start < end)
            VECTOR_PUSH(&gaps.all, (struct gap){start, end});
    }
    free(is_busy);

    const uint64_t width = keep_long_gaps(&gaps, whole.end - whole.start) / BUSY_COLUMNS + 1;
    *axis = (struct time_axis){0};
    uint64_t time = whole.start;
    for (size_t i = 0; i < gaps.all.count; i++) {
        const struct gap *const gap = &gaps.all.items[i];
        add_busy_columns(axis, time, gap->start, width);
        VECTOR_PUSH(&axis->columns, (struct time_column){gap->start, gap->end, true});
        time = gap->end;
    }
    add_busy_columns(axis, time, whole.end, width);
    free(gaps.all.items);
}

void time_axis_finish(struct time_axis *axis) {
    free(axis->columns.items);
}

size_t column_at(const struct time_axis *axis, uint64_t time) {
    size_t low = 0;
    for (size_t count = axis->columns.count; count > 1; count -= count / 2)
        low += axis->columns.items[low + count / 2].start <= time ? count / 2 : 0;
    return low;
}
