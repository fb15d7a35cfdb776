/* The self-contained page: a fixed part, made at build time, and the run's data, which types.js
 * describes. Each part of the data has a limit in bytes, and together they keep the page under 5
 * MB. */
#include "analyze/base/strings.h"
#include "analyze/output/html/strings.h"
#include "analyze/output/html/tables.h"
#include "analyze/output/html/timeline_data.h"
#include "analyze/output/report/format.h"
#include "analyze/output/report/outlook.h"
#include "analyze/output/report/verdict.h"
#include "analyze/wording/gains.h"
#include "analyze/wording/story.h"

#include <stdlib.h>

enum {
    PROBLEMS_BYTES = 150000,
    NOTES_BYTES = 50000,
    SETTINGS_BYTES = 50000,
    PARAGRAPH_WIDTH = 2000,
    NAME_WIDTH = 200,
};

/* assemble.sh makes this file; the assembler finds it through -I. */
__asm__(".pushsection .rodata\n"
        ".globl html_page\n"
        ".hidden html_page\n"
        "html_page: .incbin \"umprof-page.html\"\n"
        ".byte 0\n"
        ".popsection\n");
extern const char html_page[] __attribute__((visibility("hidden")));
static const char data_marker[] = "@DATA@";

static void add_paragraph(struct json *out, const char *key, const char *text) {
    add_clipped_string(out, key, text, PARAGRAPH_WIDTH);
}

static void add_run(struct json *out, const struct report *report) {
    struct buffer text = {0};
    buffer_add_program(&text, &report->run);
    add_paragraph(out, "program", text.data);
    buffer_truncate(&text, 0);
    buffer_add_run_line(&text, report, NAME_WIDTH);
    add_paragraph(out, "runLine", text.data);
    buffer_truncate(&text, 0);
    buffer_add_filters(&text, &report->view.options.filters);
    add_paragraph(out, "filters", text.data);
    buffer_finish(&text);
    json_string(out, "version", UMPROF_VERSION);
    json_bool(out, "isSimulated", report->run.is_simulated);
    json_bool(out, "isComplete", report->coverage.is_complete);
    json_number(out, "rankCount", report->run.ranks.count);
}

static void add_notes(struct json *out, const struct coverage *coverage) {
    json_number(out, "noteCount", coverage->notes.count);
    json_open_array(out, "notes");
    const size_t limit = out->text.size + NOTES_BYTES;
    for (size_t i = 0; i < coverage->notes.count && out->text.size < limit; i++) {
        const struct coverage_note *const note = &coverage->notes.items[i];
        json_open_object(out, NULL);
        json_bool(out, "makesIncomplete", note->makes_incomplete);
        json_bool(out, "isWarning", note->is_warning);
        add_paragraph(out, "code", note->code);
        add_paragraph(out, "text", note->text);
        json_close_object(out);
    }
    json_close_array(out);
}

static void add_settings(struct json *out, const char *key, const struct profile *profile,
                         enum table table) {
    const struct setting_keys settings = setting_keys_of(profile, table);
    json_open_array(out, key);
    const size_t limit = out->text.size + SETTINGS_BYTES;
    for (size_t i = 0; i < settings.keys.count && out->text.size < limit; i++) {
        json_open_object(out, NULL);
        add_paragraph(out, "key", settings.keys.items[i]);
        add_paragraph(out, "value",
                      or_empty(profile_setting(profile, table, settings.keys.items[i])));
        json_close_object(out);
    }
    json_close_array(out);
    free(settings.keys.items);
}

static void add_problem(struct json *out, const struct report *report, struct narrator *narrator,
                        const struct problem *problem) {
    struct story story;
    story_of_problem(&story, narrator, problem);
    struct buffer gain = {0};
    buffer_add_gain(&gain, &report->run, &problem->claim);
    json_open_object(out, NULL);
    json_string(out, "id", trouble_id(problem->claim.situation.trouble));
    json_number(out, "allocation", story.allocation);
    json_bool(out, "isMinor", problem_is_minor(narrator->findings, problem, &report->view));
    add_paragraph(out, "gain", gain.data);
    add_paragraph(out, "headline", buffer_string(&story.headline));
    json_open_array(out, "clues");
    for (size_t i = 0; i < story.evidence.clues.count; i++) {
        const struct clue *const clue = &story.evidence.clues.items[i];
        json_open_array(out, NULL);
        add_paragraph(out, NULL, clue->label ? clue->label : clue->actor.data);
        add_paragraph(out, NULL, buffer_string(&clue->text));
        json_close_array(out);
    }
    json_close_array(out);
    add_paragraph(out, "remarks", buffer_string(&story.evidence.remarks));
    add_paragraph(out, "quote", buffer_string(&story.quote));
    add_paragraph(out, "advice", buffer_string(&story.advice.lead));
    add_paragraph(out, "code", buffer_string(&story.advice.code));
    add_paragraph(out, "alternatives", buffer_string(&story.advice.alternatives));
    json_close_object(out);
    buffer_finish(&gain);
    story_finish(&story);
}

static void add_problems(struct json *out, const struct report *report, const struct view *view,
                         const struct findings *findings) {
    struct buffer text = {0};
    buffer_add_outlook(&text, report, findings);
    add_paragraph(out, "outlook", buffer_string(&text));
    json_string(out, "verdict", run_verdict_name(judge_run(report, findings).verdict));
    json_number(out, "problemCount", findings->problems.count);
    struct narrator narrator;
    narrator_init(&narrator, findings, view, &report->facts, FINDING_NAME_WIDTH);
    json_open_array(out, "problems");
    const size_t limit = out->text.size + PROBLEMS_BYTES;
    for (size_t i = 0; i < findings->problems.count && out->text.size < limit; i++)
        add_problem(out, report, &narrator, &findings->problems.items[i]);
    json_close_array(out);
    narrator_finish(&narrator);
    buffer_finish(&text);
}

static void write_html(FILE *out, const struct report *report, void *timeline) {
    struct view allocations;
    report_view_by(&allocations, report, (const enum dimension[]){BY_ALLOCATION}, 1);
    struct findings findings;
    findings_init(&findings, &allocations, &report->facts);
    const char *const marker = strstr(html_page, data_marker);
    struct json page = {0};
    buffer_append(&page.text, html_page, (size_t)(marker - html_page));
    json_open_object(&page, NULL);
    add_run(&page, report);
    add_notes(&page, &report->coverage);
    add_settings(&page, "metadata", report->profile, TABLE_METADATA);
    add_settings(&page, "platform", report->profile, TABLE_PROPERTIES);
    add_problems(&page, report, &allocations, &findings);
    add_tables(&page, report, &allocations);
    add_timeline(&page, report, &allocations, &findings, timeline);
    json_close_object(&page);
    buffer_add(&page.text, marker + strlen(data_marker));
    flush_text(out, &page.text);
    buffer_finish(&page.text);
    findings_finish(&findings);
    view_finish(&allocations);
}

const struct format html_format = {.name = "html",
                                   .dimensions = DIMENSION(ALLOCATION) | DIMENSION(REGION) |
                                                 DIMENSION(KERNEL) | DIMENSION(STACK),
                                   .observer_create = timeline_create,
                                   .observer_destroy = timeline_destroy,
                                   .write = write_html};
