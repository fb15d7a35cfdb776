#include "analyze/output/json/problems.h"

#include "analyze/model/site.h"
#include "analyze/wording/caveats.h"
#include "analyze/wording/sizes.h"
#include "analyze/wording/story.h"

static void add_remedies(struct json *out, const struct plan *plan) {
    json_open_array(out, "remedies");
    for (const struct step *step = plan->steps; step < plan->steps + plan->count; step++) {
        struct buffer condition = {0};
        add_condition(&condition, step);
        json_open_object(out, NULL);
        json_string(out, "id", remedy_id(step->remedy));
        json_number_or_null(out, "bytes", step->bytes > 0, step->bytes);
        json_string(out, "condition", has_condition(step) ? condition.data : NULL);
        json_close_object(out);
        buffer_finish(&condition);
    }
    json_close_array(out);
}

static void add_ranges(struct json *out, struct portion part) {
    if (part.count == 0) {
        json_null(out, "ranges");
        return;
    }
    json_open_array(out, "ranges");
    for (size_t i = 0; i < part.count; i++) {
        json_open_object(out, NULL);
        json_number(out, "offset", part.ranges[i].offset);
        json_number(out, "bytes", part.ranges[i].bytes);
        json_close_object(out);
    }
    json_close_array(out);
}

/* Also finishes the story. */
static void add_story(struct json *out, struct story *story) {
    struct buffer text = {0};
    buffer_add_evidence(&text, story);
    json_string(out, "evidence", text.data);
    buffer_truncate(&text, 0);
    buffer_add_advice(&text, story);
    json_string(out, "advice", text.data);
    buffer_finish(&text);
    story_finish(story);
}

static const char *name_of(const struct profile *profile, uint32_t id) {
    const struct allocation *const allocation = profile_key(profile, TABLE_ALLOCATIONS, id);
    return allocation ? profile_string(profile, allocation->name) : NULL;
}

static void add_finding(struct json *out, struct narrator *narrator,
                        const struct finding *finding) {
    const struct claim *const claim = &finding->claim;
    json_open_object(out, NULL);
    json_string(out, "id", trouble_id(claim->situation.trouble));
    json_string(out, "allocation", name_of(narrator->profile, finding->allocation));
    json_number(out, "bytes", claim->bytes);
    json_number_or_null(out, "cost_ns", claim->has_cost, claim->cost_ns);
    json_saving(out, "saving", &claim->saving);
    json_number_or_null(out, "hidden_ns", claim->saving.is_known, claim->saving.hidden_ns);
    add_remedies(out, &claim->plan);
    add_ranges(out, whole_part_of(finding));
    struct story story;
    story_of_finding(&story, narrator, finding);
    add_story(out, &story);
    json_close_object(out);
}

void json_problem_key(struct json *out, const struct profile *profile,
                      const struct findings *findings, const struct problem *problem) {
    json_string(out, "cause", trouble_id(problem->claim.situation.trouble));
    json_frame(out, "place", profile, stack_frame(profile, problem->place));
    struct map listed = {0};
    json_open_array(out, "allocations");
    for (size_t i = 0; i < problem->findings.count; i++) {
        const uint32_t id = findings->all.items[problem->findings.items[i]].allocation;
        if (id && !map_exchange(&listed, id, 1))
            json_string(out, NULL, name_of(profile, id));
    }
    json_close_array(out);
    map_finish(&listed);
}

static void add_recurrence(struct json *out, const struct claim *claim) {
    const struct recurrence *const when = &claim->recurrence;
    if (when->recurs == ANSWER_MAYBE)
        json_null(out, "recurs");
    else
        json_bool(out, "recurs", when->recurs == ANSWER_YES);
    if (when->steps == 0) {
        json_null(out, "steps");
        return;
    }
    const bool has_cost = when->recurs == ANSWER_YES && claim->saving.is_known;
    json_open_object(out, "steps");
    json_number(out, "count", when->steps);
    json_number(out, "affected", when->affected);
    json_number_or_null(out, "low_ns", has_cost, claim->saving.low_ns / when->affected);
    json_number_or_null(out, "high_ns", has_cost, claim->saving.high_ns / when->affected);
    json_close_object(out);
}

static void add_problem(struct json *out, struct narrator *narrator,
                        const struct problem *problem) {
    const struct claim *const claim = &problem->claim;
    json_open_object(out, NULL);
    json_problem_key(out, narrator->profile, narrator->findings, problem);
    json_open_array(out, "findings");
    for (size_t i = 0; i < problem->findings.count; i++)
        json_number(out, NULL, problem->findings.items[i]);
    json_close_array(out);
    json_number(out, "bytes", claim->bytes);
    add_recurrence(out, claim);
    json_saving(out, "saving", &claim->saving);
    add_remedies(out, &claim->plan);
    struct story story;
    story_of_problem(&story, narrator, problem);
    add_story(out, &story);
    json_close_object(out);
}

void json_write_problems(FILE *file, struct json *out, const struct report *report,
                         const struct findings *findings) {
    struct narrator narrator;
    narrator_init(&narrator, findings, &report->view, &report->facts, 0);
    json_break_line(out, MEMBER_LINE);
    json_open_array(out, "problems");
    for (size_t i = 0; i < findings->problems.count; i++) {
        json_break_line(out, ITEM_LINE);
        add_problem(out, &narrator, &findings->problems.items[i]);
        flush_text(file, &out->text);
    }
    json_close_array(out);
    json_break_line(out, MEMBER_LINE);
    json_open_array(out, "findings");
    for (size_t i = 0; i < findings->all.count; i++) {
        json_break_line(out, ITEM_LINE);
        add_finding(out, &narrator, &findings->all.items[i]);
        flush_text(file, &out->text);
    }
    json_close_array(out);
    narrator_finish(&narrator);
}
