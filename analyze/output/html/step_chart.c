/* A step lasts until the next begins. The last one, and one after which recording paused, ends with
 * its region or its last kernel. Traffic belongs to the step in which it begins. */
#include "analyze/output/html/step_chart.h"

#include <stdlib.h>

enum { BARS_MAX = 250, NAME_WIDTH = 80 };

static const enum metric charted[] = {METRIC_GPU_STALL_NS, METRIC_COPY_NS,    METRIC_HTOD_BYTES,
                                      METRIC_DTOH_BYTES,   METRIC_DTOD_BYTES, METRIC_CPU_FAULTS};

struct step_bin {
    uint64_t start;
    uint64_t steps, length_ns;
    uint64_t amounts[METRIC_COUNT];
};

struct open_step {
    uint64_t start, own_end;
    uint64_t position;
    bool is_cut;
};

static struct step_bin *last_bin(const struct process_steps *steps) {
    return &steps->bins.items[steps->bins.count - 1];
}

/* The first step often differs from all others, so it never shares a bar. */
static void begin_step(struct process_steps *steps, uint64_t index, uint64_t start) {
    const uint64_t steps_per_bar = (MAX(steps->loop.count, 2) - 2) / (BARS_MAX - 1) + 1;
    if (index == 0 || (index - 1) % steps_per_bar == 0)
        VECTOR_PUSH(&steps->bins, (struct step_bin){.start = start});
    last_bin(steps)->steps++;
}

/* Reads to the next SEEN_PROCESS. */
static void find_steps(struct process_steps *steps, struct spool_reader *runs,
                       const struct playback *playback) {
    struct open_step step = {0};
    uint64_t count = 0;
    for (struct observation run; spool_read(runs, &run) && run.kind != SEEN_PROCESS;) {
        /* Runs of a region can overlap, on several threads or by recursion. */
        const uint64_t start = MAX(playback_since_start(playback, run.start), step.start);
        const uint64_t end = MAX(playback_since_start(playback, run.end), start);
        if (run.kind == SEEN_RESUMPTION) {
            step.is_cut = true;
        } else if (run.repeat == steps->loop.repeat) {
            if (count == 0)
                VECTOR_PUSH(&steps->bins, (struct step_bin){0});
            else
                last_bin(steps)->length_ns +=
                    (step.is_cut ? MIN(step.own_end, start) : start) - step.start;
            begin_step(steps, count++, start);
            step = (struct open_step){start, end, run.position, false};
        } else if (!step.is_cut && run.position > 0 &&
                   run.position - step.position < steps->loop.position) {
            step.own_end = MAX(step.own_end, end);
        }
    }
    if (count == 0)
        return;
    last_bin(steps)->length_ns += step.own_end - step.start;
    VECTOR_PUSH(&steps->bins, (struct step_bin){.start = step.own_end});
}

/* Whether to chart `a` rather than `b`. As in the problems, it is the process with the most steps
 * among those with traffic. */
static bool tells_more(const struct process_steps *a, const struct process_steps *b) {
    if (a->bins.count == 0 || b->bins.count == 0)
        return a->bins.count > 0;
    if ((a->bytes > 0) != (b->bytes > 0))
        return a->bytes > 0;
    return a->loop.count != b->loop.count ? a->loop.count > b->loop.count : a->bytes > b->bytes;
}

static void end_process(struct step_chart *chart) {
    const bool wins = tells_more(&chart->current, &chart->chosen);
    free(wins ? chart->chosen.bins.items : chart->current.bins.items);
    chart->chosen = wins ? chart->current : chart->chosen;
    chart->current = (struct process_steps){0};
}

static struct step_bin *bin_at(const struct process_steps *steps, uint64_t time) {
    size_t low = 0;
    for (size_t high = steps->bins.count; high - low > 1;) {
        const size_t middle = low + (high - low) / 2;
        *(steps->bins.items[middle].start <= time ? &low : &high) = middle;
    }
    return &steps->bins.items[low];
}

void step_chart_see(struct step_chart *chart, const struct timeline *timeline,
                    const struct playback *playback, const struct observation *seen) {
    struct process_steps *const steps = &chart->current;
    if (seen->kind == SEEN_PROCESS) {
        end_process(chart);
        struct observation first_process;
        if (playback->process_count == 1)
            spool_read(&chart->runs, &first_process);
        steps->loop = timeline->loops.items[playback->process_count - 1];
        steps->rank = seen->cell.rank;
        find_steps(steps, &chart->runs, playback);
    }
    if (!is_traffic(seen->kind) || steps->bins.count == 0)
        return;
    uint64_t *const amounts = bin_at(steps, seen->start)->amounts;
    amounts[METRIC_GPU_STALL_NS] += seen->stall_ns;
    amounts[METRIC_COPY_NS] += seen->copy_ns;
    amounts[METRIC_CPU_FAULTS] += seen->kind == SEEN_CPU_FAULT;
    if (seen->kind == SEEN_MIGRATION) {
        amounts[bytes_metric(seen->direction)] += seen->bytes;
        steps->bytes += seen->bytes;
    }
}

static void add_bins(struct json *out, const struct process_steps *steps, uint32_t measured) {
    json_open_array(out, "bins");
    for (const struct step_bin *bin = steps->bins.items; bin <= last_bin(steps); bin++) {
        json_open_object(out, NULL);
        json_number(out, "start", bin->start);
        json_number(out, "steps", bin->steps);
        json_number(out, "length", bin->length_ns);
        json_open_object(out, "amounts");
        for (size_t i = 0; i < COUNT_OF(charted); i++) {
            if (measured >> charted[i] & 1)
                json_number(out, metric_name(charted[i]), bin->amounts[charted[i]]);
        }
        json_close_object(out);
        json_close_object(out);
    }
    json_close_array(out);
}

void add_step_chart(struct json *out, struct step_chart *chart, const struct view *view) {
    end_process(chart);
    const struct process_steps *const steps = &chart->chosen;
    if (steps->bins.count == 0)
        return;
    json_open_object(out, "loop");
    json_number(out, "count", steps->loop.count);
    json_number(out, "rank", steps->rank);
    json_number(out, "kernelsInStep", steps->loop.position);
    add_short_string(out, "marker", profile_string(view->profile, steps->loop.name), NAME_WIDTH);
    add_bins(out, steps, view->totals.measured & run_measured_by(view->run, steps->rank));
    json_close_object(out);
}

void step_chart_finish(struct step_chart *chart) {
    spool_reader_finish(&chart->runs);
    free(chart->current.bins.items);
    free(chart->chosen.bins.items);
}
