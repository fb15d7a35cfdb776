#include "analyze/wording/gains.h"

#include "analyze/base/units.h"

static void add_mean(struct buffer *out, const struct run *run, uint64_t ns) {
    buffer_add(out, duration_text(ns / MAX(run->active_processes, 1)).text);
    if (run->active_processes > 1)
        buffer_add(out, run->active_processes == run->ranks.count ? " per rank" : " per process");
}

void buffer_add_saving(struct buffer *out, const struct run *run, const struct saving *saving) {
    buffer_printf(out, "%s ", saving_qualifier(saving));
    add_mean(out, run, saving_shown_ns(saving));
}

void buffer_add_gain(struct buffer *out, const struct run *run, const struct claim *claim) {
    if (claim->saving.is_known) {
        buffer_add(out, "saves ");
        buffer_add_saving(out, run, &claim->saving);
        buffer_add(out,
                   saving_is_hidden(&claim->saving) ? ", probably hidden behind other work" : "");
        return;
    }
    if (claim->has_cost && claim->cost_ns > 0) {
        buffer_add(out, "cost ");
        add_mean(out, run, claim->cost_ns);
        buffer_add(out, ", ");
    }
    buffer_add(out, "saving unknown");
}

void add_sides_of_saving(struct buffer *out, const struct run *run, const struct saving *saving) {
    if (!saving->is_known || saving_is_at_most(saving) ||
        saving->hidden_ns <= saving_likely_ns(saving) / 10)
        return;
    buffer_start_sentence(out);
    buffer_add(out, "The saving leaves out ");
    add_mean(out, run, saving->hidden_ns);
    buffer_add(out, " for which a long kernel waited: other work probably hides that.");
}
