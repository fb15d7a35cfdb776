#include "analyze/output/report/report.h"

#include "analyze/base/clean_text.h"
#include "analyze/base/strings.h"
#include "analyze/base/units.h"
#include "analyze/symbols/shorten.h"

#include <stdlib.h>

enum { COMMAND_WIDTH_MIN = 16, DEVICE_WIDTH_MAX = 32 };

void report_init(struct report *report, const struct profile *profile,
                 const struct view_options *options, struct presentation presentation) {
    *report = (struct report){.profile = profile, .presentation = presentation};
    run_init(&report->run, profile);
    fact_index_init(&report->facts, profile);
    coverage_init(&report->coverage, &report->facts, &report->run, options->filters.ranks);
    view_init(&report->view, profile, &report->run, options);
}

void report_finish(struct report *report) {
    view_finish(&report->view);
    fact_index_finish(&report->facts);
    coverage_finish(&report->coverage);
    run_finish(&report->run);
}

static void add_devices(struct buffer *out, const struct report *report) {
    const struct profile *const profile = report->profile;
    uint32_t *const ids = sorted_ids(profile, TABLE_DEVICES);
    const char *name = NULL;
    size_t count = 0;
    bool is_mixed = false;
    for (uint32_t i = 0; i < profile_count(profile, TABLE_DEVICES); i++) {
        const struct device *const device = profile_key(profile, TABLE_DEVICES, ids[i]);
        if (!report->run.device_is_used[ids[i]])
            continue;
        const char *const other = profile_string(profile, device->name);
        is_mixed |= name && other && other != name;
        name = name ? name : other;
        count++;
    }
    free(ids);
    if (count == 0) {
        buffer_add(out, report->run.is_simulated ? " · Simulated GPU" : "");
        return;
    }
    buffer_add(out, " · ");
    if (count > 1)
        buffer_printf(out, "%zu × ", count);
    if (!name || is_mixed)
        name = report->run.is_simulated ? "Simulated GPU" : "GPU";
    buffer_add_short(out, has_prefix(name, "NVIDIA ") ? name + strlen("NVIDIA ") : name,
                     DEVICE_WIDTH_MAX);
}

void buffer_add_run_line(struct buffer *out, const struct report *report, size_t width) {
    const struct run *const run = &report->run;
    struct buffer rest = {0};
    if (report->coverage.runs > 1)
        buffer_printf(&rest, " · %zu RUNS ADDED", report->coverage.runs);
    if (run->ranks.count > 1)
        buffer_printf(&rest, " · %zu ranks", run->ranks.count);
    if (run->processes.count > run->ranks.count)
        buffer_printf(&rest, " · %zu processes", run->processes.count);
    add_devices(&rest, report);
    buffer_printf(&rest, " · %s · ", duration_text(run->duration_ns).text);
    if (run->window.is_set) {
        buffer_add_window(&rest, &run->window);
        buffer_add(&rest, " · ");
    }
    buffer_add(&rest, report->coverage.is_complete ? "complete" : "INCOMPLETE");

    const size_t room =
        MAX(width, text_width(rest.data) + COMMAND_WIDTH_MIN) - text_width(rest.data);
    struct buffer command = {0};
    buffer_add_printable(&command, run->command ? run->command : "(unknown program)");
    const char *text = buffer_string(&command);
    const char *const slash = memrchr(text, '/', strnlen(text, strlen(or_empty(run->program))));
    if (slash && text_width(text) > room)
        text = slash + 1;
    const bool fits = text_width(text) <= room;
    buffer_append(out, text, text_prefix(text, fits ? room : room - 1));
    buffer_add(out, fits ? "" : "…");
    buffer_add(out, rest.data);
    buffer_finish(&command);
    buffer_finish(&rest);
}

void buffer_add_program(struct buffer *out, const struct run *run) {
    const char *const name = file_name_of(or_empty(run->program));
    buffer_add_printable(out, *name ? name : "(unknown program)");
}

void buffer_add_caveats(struct buffer *out, const struct report *report) {
    buffer_add(out, report->run.is_simulated ? " [simulated GPU]" : "");
    buffer_add(out, report->run.window.is_set ? " [window]" : "");
    buffer_add(out, report->coverage.is_complete ? "" : " [incomplete]");
    if (report->coverage.runs > 1)
        buffer_printf(out, " [%zu runs added]", report->coverage.runs);
}

void report_view_by(struct view *view, const struct report *report, const enum dimension *by,
                    size_t count) {
    struct view_options options = report->view.options;
    memcpy(options.by, by, count * sizeof *by);
    options.by_count = count;
    view_init(view, report->profile, &report->run, &options);
}

void flush_text(FILE *out, struct buffer *text) {
    fwrite(buffer_string(text), 1, text->size, out);
    buffer_truncate(text, 0);
}
