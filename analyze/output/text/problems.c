#include "analyze/output/text/problems.h"

#include "analyze/output/report/verdict.h"
#include "analyze/output/text/rows.h"
#include "analyze/output/text/table.h"
#include "analyze/wording/gains.h"
#include "analyze/wording/story.h"

#include <stdlib.h>
#include <string.h>

enum { PROBLEMS_IN_FULL = 3, PROBLEMS_NAMED = 5 };

/* After LONG_BYTES of text, a third problem gets only one line. After CROWDED_BYTES, the tables are
 * cut short. */
enum { LONG_BYTES = 1000, CROWDED_BYTES = 1400 };

static void write_code(FILE *out, struct presentation presentation,
                       const struct advice_text *advice) {
    const char *code = buffer_string(&advice->code);
    if (advice->is_script)
        presentation.width = SIZE_MAX / 2;
    while (*code) {
        char *const line = copy_text(code, strcspn(code, "\n"));
        write_wrapped(out, &presentation, STYLE_CODE, "     ", line);
        code += strlen(line) + 1;
        free(line);
    }
}

static void write_labelled(FILE *out, const struct presentation *presentation, const char *label,
                           const char *text) {
    char prefix[32];
    snprintf(prefix, sizeof prefix, "   %s:%*s", label, (int)MAX(6 - (int)strlen(label), 1), "");
    write_wrapped(out, presentation, STYLE_PLAIN, prefix, text);
}

static void write_details(FILE *out, const struct presentation *presentation,
                          const struct story *story) {
    for (size_t i = 0; i < story->evidence.clues.count; i++) {
        const struct clue *const clue = &story->evidence.clues.items[i];
        write_labelled(out, presentation, clue->label ? clue->label : clue->actor.data,
                       buffer_string(&clue->text));
    }
    write_wrapped(out, presentation, STYLE_PLAIN, "   ", buffer_string(&story->evidence.remarks));
    write_wrapped(out, presentation, STYLE_DIM, "   | ", buffer_string(&story->quote));
    if (story->advice.lead.size == 0)
        return;
    write_wrapped(out, presentation, STYLE_PLAIN, "   Try: ", story->advice.lead.data);
    write_code(out, *presentation, &story->advice);
    write_wrapped(out, presentation, STYLE_PLAIN, "        ",
                  buffer_string(&story->advice.alternatives));
}

static void write_problem(FILE *out, const struct report *report, struct narrator *narrator,
                          const struct problem *problem, size_t number, bool is_in_full) {
    struct story story;
    story_of_problem(&story, narrator, problem);
    char prefix[32];
    snprintf(prefix, sizeof prefix, "%zu. ", number);
    buffer_printf(&story.headline, " (%s, ", trouble_id(problem->claim.situation.trouble));
    buffer_add_gain(&story.headline, &report->run, &problem->claim);
    buffer_add(&story.headline, ").");
    write_wrapped(out, &report->presentation, is_in_full ? STYLE_BOLD : STYLE_PLAIN, prefix,
                  story.headline.data);
    if (is_in_full)
        write_details(out, &report->presentation, &story);
    story_finish(&story);
}

static void write_rest(FILE *out, const struct report *report, const struct findings *findings,
                       size_t named, const struct saving *rest) {
    const size_t count = findings->problems.count - named;
    struct buffer line = {0};
    if (count > 0) {
        buffer_printf(&line, "%s %s problem%s", grouped_text(count).text,
                      named ? "smaller" : "small", count > 1 ? "s" : "");
        if (rest->is_known && rest->high_ns > 0) {
            buffer_add(&line, " would save ");
            buffer_add_saving(&line, &report->run, rest);
        }
        buffer_add(&line, ". ");
    }
    /* --top also limits the table's rows, so the suggested number must not be lower than those
     * shown. */
    buffer_printf(&line, "--top %zu shows every problem in full.",
                  MAX(findings->problems.count, rows_shown(report)));
    write_wrapped(out, &report->presentation, STYLE_DIM, "", line.data);
    buffer_finish(&line);
}

static void write_list(FILE *out, const struct report *report, const struct findings *findings) {
    const size_t top = report->presentation.top;
    size_t in_full = top                                                ? top
                     : judge_run(report, findings).verdict == RUN_CLEAR ? 0
                                                                        : PROBLEMS_IN_FULL;
    struct narrator narrator;
    narrator_init(&narrator, findings, &report->view, &report->facts,
                  name_width(&report->presentation, FINDING_NAME_WIDTH));
    size_t named = 0, most_named = PROBLEMS_NAMED;
    struct saving rest = {0};
    for (size_t i = 0; i < findings->problems.count; i++) {
        const struct problem *const problem = &findings->problems.items[i];
        const bool is_named =
            top ? named < top
                : named < most_named && !problem_is_minor(findings, problem, &report->view);
        if (!is_named && problem->claim.situation.trouble != TROUBLE_SHARED_GPU) {
            saving_add(&rest, &problem->claim.saving, &report->run);
            continue;
        }
        if (!top && named == 2 && ftell(out) >= LONG_BYTES) {
            in_full = MIN(in_full, named);
            most_named = PROBLEMS_IN_FULL;
        }
        if (named <= in_full)
            fputc('\n', out);
        write_problem(out, report, &narrator, problem, named + 1, named < in_full);
        named++;
    }
    if (MIN(named, in_full) < findings->problems.count) {
        if (named <= in_full)
            fputc('\n', out);
        write_rest(out, report, findings, named, &rest);
    }
    narrator_finish(&narrator);
}

bool write_problems(FILE *out, const struct report *report, const struct findings *findings) {
    char *text;
    size_t size;
    FILE *const list = open_memstream(&text, &size);
    if (!list)
        out_of_resources("out of memory");
    write_list(list, report, findings);
    fclose(list);
    fwrite(text, 1, size, out);
    free(text);
    return size >= CROWDED_BYTES && !report->presentation.top;
}
