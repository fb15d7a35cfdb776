#include "analyze/wording/gains.h"

#include "analyze/base/units.h"

#include <string.h>

/* The largest power of ten that leaves a number two digits. */
static uint64_t rounding_of(uint64_t number) {
    uint64_t unit = 1;
    while (number / unit >= 100)
        unit *= 10;
    return unit;
}

void buffer_add_range(struct buffer *out, uint64_t low_ns, uint64_t high_ns) {
    const uint64_t unit = rounding_of(high_ns);
    const struct figure low = duration_text(low_ns - low_ns % rounding_of(low_ns));
    const struct figure high = duration_text(high_ns + (unit - high_ns % unit) % unit);
    const char *const low_unit = strchr(low.text, ' '), *const high_unit = strchr(high.text, ' ');
    const bool shares_unit = low_unit && high_unit && strcmp(low_unit, high_unit) == 0;
    buffer_append(out, low.text, shares_unit ? (size_t)(low_unit - low.text) : strlen(low.text));
    buffer_printf(out, " to %s", high.text);
}

const char *per_process(const struct run *run) {
    return run->active_processes <= 1                  ? ""
           : run->active_processes == run->ranks.count ? " per rank"
                                                       : " per process";
}

static void add_mean_range(struct buffer *out, const struct run *run, const struct saving *saving,
                           uint64_t parts) {
    parts *= MAX(run->active_processes, 1);
    buffer_add_range(out, saving->low_ns / parts, saving->high_ns / parts);
    buffer_add(out, per_process(run));
}

void buffer_add_saving(struct buffer *out, const struct run *run, const struct saving *saving) {
    add_mean_range(out, run, saving, 1);
}

void buffer_add_gain(struct buffer *out, const struct run *run, const struct claim *claim) {
    if (claim->saving.is_known) {
        buffer_add(out, "saves ");
        buffer_add_saving(out, run, &claim->saving);
        buffer_add(out,
                   saving_is_hidden(&claim->saving) ? ", probably hidden behind other work" : "");
        return;
    }
    if (claim->has_cost && claim->cost_ns > 0)
        buffer_printf(out, "cost %s%s, ",
                      duration_text(claim->cost_ns / MAX(run->active_processes, 1)).text,
                      per_process(run));
    buffer_add(out, "saving unknown");
}

static void add_repeated(struct buffer *out, const struct run *run, const struct claim *claim,
                         const char *steps) {
    const struct recurrence *const when = &claim->recurrence;
    if (when->affected < STEPS_MIN) {
        buffer_add(out, "again and again");
        return;
    }
    if (when->steps == 0)
        buffer_add(out, times_text(when->affected).text);
    else
        buffer_printf(out, "in %s of %s %s",
                      when->affected >= when->steps ? "each" : grouped_text(when->affected).text,
                      grouped_text(when->steps).text, steps);
    if (claim->saving.is_known && claim->saving.high_ns > 0) {
        buffer_add(out, "; each loses ");
        add_mean_range(out, run, &claim->saving, when->affected);
    }
}

void buffer_add_recurrence(struct buffer *out, const struct run *run, const struct claim *claim) {
    const struct recurrence *const when = &claim->recurrence;
    const char *const steps = when->are_launches ? "launches" : "steps";
    const struct figure count = grouped_text(when->steps);
    if (when->recurs == ANSWER_YES)
        add_repeated(out, run, claim, steps);
    else if (when->recurs == ANSWER_MAYBE)
        buffer_printf(out, "in a few of %s %s, and perhaps again in a longer run", count.text,
                      steps);
    else if (when->steps == 0)
        buffer_add(out, "once");
    else if (when->moments == AT_END)
        buffer_printf(out, "once, at the end of %s %s", count.text, steps);
    else if (when->moments == AT_START)
        buffer_printf(out, "once, %s the first of %s %s", when->first ? "in" : "before", count.text,
                      steps);
    else
        buffer_printf(out, "only at the start and the end of %s %s", count.text, steps);
    if (when->recurs == ANSWER_NO && when->steps > 0)
        buffer_add(out, "; a longer run loses no more");
}
