#include "analyze/output/report/description.h"

#include "analyze/output/report/verdict.h"

#include <stdlib.h>

enum { RUN_LINE_WIDTH = 200 };

struct listing {
    void (*take)(void *context, const char *key, const char *value);
    void *context;
    struct interner keys;
};

static void give(struct listing *listing, const char *key, const char *value) {
    if (!value || interner_find(&listing->keys, key))
        return;
    interner_add(&listing->keys, key);
    listing->take(listing->context, key, value);
}

static void give_text(struct listing *listing, const char *key, struct buffer *text) {
    give(listing, key, text->size ? text->data : NULL);
    buffer_finish(text);
}

void describe_run(const struct report *report,
                  void (*take)(void *context, const char *key, const char *value), void *context) {
    struct listing listing = {take, context, {0}};
    struct buffer text = {0};
    buffer_add_run_line(&text, report, RUN_LINE_WIDTH);
    give_text(&listing, "umprof.run", &text);
    give(&listing, "umprof.command", report->run.command);
    give(&listing, "umprof.complete", report->coverage.is_complete ? "true" : "false");
    struct findings findings;
    findings_init(&findings, &report->view, &report->facts);
    give(&listing, "umprof.verdict", run_verdict_name(judge_run(report, &findings).verdict));
    findings_finish(&findings);
    give(&listing, "umprof.simulated", report->run.is_simulated ? "true" : "false");
    buffer_add_filters(&text, &report->view.options.filters);
    give_text(&listing, "umprof.filters", &text);
    for (size_t i = 0; i < report->coverage.notes.count; i++) {
        const struct coverage_note *const note = &report->coverage.notes.items[i];
        buffer_printf(&text, "%s%s: %s", i > 0 ? " " : "", note->code, note->text);
    }
    give_text(&listing, "umprof.notes", &text);
    for (enum table table = TABLE_METADATA; table <= TABLE_PROPERTIES; table++) {
        const struct setting_keys settings = setting_keys_of(report->profile, table);
        for (size_t i = 0; i < settings.keys.count; i++)
            give(&listing, settings.keys.items[i],
                 profile_setting(report->profile, table, settings.keys.items[i]));
        free(settings.keys.items);
    }
    interner_finish(&listing.keys);
}

uint64_t run_launch_time(const struct run *run) {
    /* An nsys export that lacks the time of its capture counts from 0, which is not a date. */
    const uint64_t year_ns = UINT64_C(365) * 24 * 3600 * 1000000000;
    return run->origins >> UM_ORIGIN_NSYS & 1 && run->start_time < year_ns ? 0 : run->start_time;
}
