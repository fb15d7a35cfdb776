#include "analyze/wording/story.h"

#include "analyze/base/clean_text.h"
#include "analyze/base/strings.h"
#include "analyze/model/site.h"
#include "analyze/wording/headline.h"
#include "analyze/wording/sizes.h"

#include <stdlib.h>

enum { PARTS_SHOWN = 2 };

static enum language language_of(const struct subject *subject, const struct allocation *array) {
    static const uint32_t uses[] = {LEG(TO_HOST), LEG(TO_GPU), LEG(FAULT)};
    const struct profile *const profile = subject->narrator->profile;
    if (subject->claim->situation.is_view)
        return LANGUAGE_CXX;
    enum language language =
        array->stack ? language_of_stack(profile, array->stack) : subject->narrator->language;
    for (size_t i = 0; i < COUNT_OF(uses) && !language && !array->stack; i++)
        language = language_of_stack(profile, main_code(profile, &subject->rows, uses[i]).stack);
    return language;
}

/* A line that several rows share has one variable for all of them, so none of them gets it. */
static const char *variable_of(const struct subject *subject, const struct allocation *array) {
    struct narrator *const narrator = subject->narrator;
    const bool is_view = subject->claim->situation.is_view;
    const struct source_line *const line = source_of(&narrator->sources, subject->arrays.items[0]);
    const bool is_own =
        map_get(&narrator->rows_by_line, array->caller ? array->caller : array->site).number == 1;
    if (!line->variable || !is_own || line->is_view != is_view)
        return is_view ? "view" : "ptr";
    return line->variable;
}

static struct topic topic_of(const struct subject *subject) {
    const struct profile *const profile = subject->narrator->profile;
    const struct finding *const lead = subject->members.items[0];
    struct topic topic = {subject->claim->situation, subject->claim->recurrence,
                          .is_plural = is_plural(subject),
                          .has_other_ranks = subject->narrator->run->ranks.count > 1};
    const struct allocation *const array =
        profile_key(profile, TABLE_ALLOCATIONS, lead->allocation);
    if (!array)
        return topic;
    struct allocation_values values;
    profile_values(profile, TABLE_ALLOCATIONS, lead->allocation, &values);
    topic.kind = array->kind;
    topic.language = language_of(subject, array);
    topic.variable = variable_of(subject, array);
    topic.is_pooled = values.traits & ALLOCATION_IS_POOLED;
    topic.has_offsets = array->kind != KIND_INFERRED &&
                        values.total_bytes == values.size_bytes * MAX(values.instances, 1);
    topic.size_bytes = values.size_bytes;
    topic.pieces = lead->pool && !topic.is_plural ? values.instances : 0;
    topic.part = lead->part;
    topic.host_part = lead->host_part;
    return topic;
}

static bool moves_or_pins(const struct plan *plan) {
    bool does = false;
    for (size_t i = 0; i < plan->count; i++)
        does |= plan->steps[i].remedy != REMEDY_MOVE_STEP &&
                plan->steps[i].remedy != REMEDY_PREFETCH_IN_TILES;
    return does;
}

/* Maps each array to its finding with the largest part. A size of 0 means all, so it wraps to the
 * largest. */
static struct map widest_members(const struct subject *subject) {
    struct map widest = {0};
    for (size_t i = 0; i < subject->members.count; i++) {
        const struct finding *const member = subject->members.items[i];
        const uint64_t other = map_get(&widest, member->allocation).number;
        if (!other || member->part.bytes - 1 > subject->members.items[other - 1]->part.bytes - 1)
            map_put_number(&widest, member->allocation, i + 1);
    }
    return widest;
}

/* Advice for all of an array can do harm where only a part of it moves. */
static void add_own_parts(const struct subject *subject, struct advice_text *advice) {
    const struct narrator *const narrator = subject->narrator;
    const enum trouble trouble = subject->claim->situation.trouble;
    if (subject->members.count < 2 || trouble == TROUBLE_EVICTION ||
        trouble == TROUBLE_SHARED_GPU || !moves_or_pins(&subject->claim->plan))
        return;
    struct map widest = widest_members(subject);
    VECTOR(const struct finding *) parts = {0};
    for (size_t i = 0; i < subject->arrays.count; i++) {
        const struct finding *const member =
            subject->members.items[map_get(&widest, subject->arrays.items[i]).number - 1];
        if (member->part.bytes > 0)
            VECTOR_PUSH(&parts, member);
    }
    const size_t listed = listed_count(narrator, parts.count, PARTS_SHOWN);
    for (size_t i = 0; i < MIN(listed, parts.count); i++) {
        buffer_add(&advice->lead, i == 0 ? " Of " : "; of ");
        add_array_name(narrator, &advice->lead, parts.items[i]->allocation);
        buffer_add(&advice->lead, i == 0 ? ", take only " : ", ");
        add_offsets(&advice->lead, &parts.items[i]->part);
    }
    if (listed < parts.count)
        buffer_printf(&advice->lead, "; of %zu more, the part that --allocation NAME shows",
                      parts.count - listed);
    buffer_add(&advice->lead, parts.count ? "." : "");
    free(parts.items);
    map_finish(&widest);
}

/* Labels the code as an example, since it has the variable and offsets of only one of the
 * arrays. */
static void name_the_code(const struct subject *subject, struct advice_text *advice) {
    if (!is_plural(subject) || advice->code.size == 0 || advice->is_script)
        return;
    struct buffer name = {0}, code = {0};
    add_array_name(subject->narrator, &name, subject->arrays.items[0]);
    buffer_add(&code, "// for ");
    buffer_add_printable(&code, buffer_string(&name));
    buffer_printf(&code, ", as an example\n%s", advice->code.data);
    buffer_finish(&advice->code);
    buffer_finish(&name);
    advice->code = code;
}

/* Steps that are done together count as one. */
static struct plan first_two_of(struct plan plan) {
    size_t count = 0;
    for (size_t choices = 0; count < plan.count && (plan.steps[count].joins_last || choices++ < 2);)
        count++;
    plan.count = count;
    return plan;
}

static void advise(const struct subject *subject, struct advice_text *advice) {
    const struct narrator *const narrator = subject->narrator;
    struct buffer to_gpu = {0}, to_host = {0}, advised = {0}, device_site = {0}, array = {0},
                  pool = {0};
    if (subject->arrays.count > 0)
        add_array_name(subject->narrator, &array, subject->arrays.items[0]);
    add_main_place(subject, &to_gpu, LEG(PREFETCH_TO_GPU_CALL));
    add_main_place(subject, &to_host, LEG(PREFETCH_TO_HOST_CALL));
    add_main_place(subject, &advised, LEG(ADVICE_CALL));
    add_place(narrator, &device_site,
              &(struct code){.stack = narrator->findings->platform->room.device_site});
    if (subject->members.items[0]->pool)
        add_partner_name(narrator, &pool, subject->members.items[0]->pool);
    struct topic topic = topic_of(subject);
    topic.places = (struct places){buffer_string(&to_gpu),  buffer_string(&to_host),
                                   buffer_string(&advised), buffer_string(&device_site),
                                   buffer_string(&array),   buffer_string(&pool)};
    const struct plan plan = topic.is_plural && narrator->name_width > 0
                                 ? first_two_of(subject->claim->plan)
                                 : subject->claim->plan;
    advice_text_init(advice, &plan, &topic);
    add_own_parts(subject, advice);
    name_the_code(subject, advice);
    struct buffer *const texts[] = {&to_gpu, &to_host, &advised, &device_site, &array, &pool};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buffer_finish(texts[i]);
}

static void add_quote(const struct subject *subject, struct buffer *out) {
    struct narrator *const narrator = subject->narrator;
    const char *const text = subject->arrays.count == 1
                                 ? source_of(&narrator->sources, subject->arrays.items[0])->text
                                 : NULL;
    if (!text)
        return;
    const struct allocation *const array =
        profile_key(narrator->profile, TABLE_ALLOCATIONS, subject->arrays.items[0]);
    add_name(narrator, out,
             file_name_of(
                 profile_string(narrator->profile, array->caller ? array->caller : array->site)));
    buffer_printf(out, ": %s", text);
}

static void tell(struct story *story, struct subject *subject) {
    *story = (struct story){.allocation = subject->members.items[0]->allocation};
    add_headline(subject, &story->headline);
    evidence_init(&story->evidence, subject);
    add_quote(subject, &story->quote);
    advise(subject, &story->advice);
    subject_finish(subject);
}

void story_of_finding(struct story *story, struct narrator *narrator,
                      const struct finding *finding) {
    struct subject subject;
    subject_of_finding(&subject, narrator, finding);
    tell(story, &subject);
}

void story_of_problem(struct story *story, struct narrator *narrator,
                      const struct problem *problem) {
    struct subject subject;
    subject_of_problem(&subject, narrator, problem);
    tell(story, &subject);
}

void story_finish(struct story *story) {
    buffer_finish(&story->headline);
    evidence_finish(&story->evidence);
    buffer_finish(&story->quote);
    advice_text_finish(&story->advice);
}

void buffer_add_evidence(struct buffer *out, const struct story *story) {
    const struct evidence *const evidence = &story->evidence;
    buffer_printf(out, "%s.", buffer_string(&story->headline));
    for (size_t i = 0; i < evidence->clues.count; i++)
        buffer_printf(out, " %s %s.", evidence->clues.items[i].actor.data,
                      buffer_string(&evidence->clues.items[i].text));
    if (evidence->remarks.size > 0)
        buffer_printf(out, " %s", evidence->remarks.data);
    if (story->quote.size > 0)
        buffer_printf(out, " It is allocated at %s", story->quote.data);
}

void buffer_add_advice(struct buffer *out, const struct story *story) {
    const struct advice_text *const advice = &story->advice;
    buffer_printf(out, "%s%s%s\n%s", buffer_string(&advice->lead),
                  advice->alternatives.size ? " " : "", buffer_string(&advice->alternatives),
                  buffer_string(&advice->code));
    buffer_truncate(out, out->size - 1);
}
