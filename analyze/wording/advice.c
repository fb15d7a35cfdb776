#include "analyze/wording/advice.h"

#include "analyze/base/units.h"
#include "analyze/wording/caveats.h"
#include "analyze/wording/code.h"
#include "analyze/wording/words.h"

/* Adds the sentence for the steps from `first` that go together, and returns their end. */
static size_t add_steps(struct buffer *out, const struct plan *plan, size_t first,
                        const struct topic *topic) {
    const struct step *const step = &plan->steps[first];
    buffer_start_sentence(out);
    buffer_add(out, first == 0 ? "" : has_condition(step) ? "Or, " : "Or ");
    if (first > 0 && step->condition && step->condition == step[-1].condition &&
        !step->needs_no_atomics)
        buffer_add(out, "on the same condition");
    else
        add_condition(out, step);
    buffer_add(out, has_condition(step) ? ", " : "");
    size_t end = first;
    do {
        buffer_add(out, end > first ? ", and " : "");
        add_remedy_words(out, &plan->steps[end], topic);
    } while (++end < plan->count && plan->steps[end].joins_last);
    buffer_add(out, ".");
    add_remedy_caveat(out, step, topic);
    if (is_prefetch(step->remedy) && topic->pieces > 1 && !topic_has(topic, GPU_IS_FULL) &&
        is_cold(topic->situation.trouble))
        buffer_printf(out, " (One call for the part of %s that holds these %s pieces is enough.)",
                      topic->places.pool, grouped_text(topic->pieces).text);
    return end;
}

/* Where to put a prefetch. A View's snippet for the GPU also fills it with zeros, which would erase
 * its data if it stood before a kernel. */
static const char *placement_of(const struct step *step, const struct topic *topic) {
    if (step->remedy == REMEDY_PREFETCH_TO_HOST)
        return "before the host's code";
    return topic_has(topic, IN_CONSTRUCTOR) ? "right after constructing it"
           : is_before_loop(topic)          ? "before the loop"
                                            : "before the kernel";
}

/* The prefetches of a pair each get a comment that says where they go, since in one place they
 * would undo each other. */
static void add_code(struct buffer *code, const struct step *step, const struct topic *topic,
                     bool is_one_of_pair) {
    struct buffer lines = {0};
    add_remedy_code(&lines, step, topic);
    if (lines.size > 0 && is_one_of_pair && is_prefetch(step->remedy))
        buffer_printf(code, "/* %s */\n", placement_of(step, topic));
    buffer_add(code, buffer_string(&lines));
    buffer_finish(&lines);
}

void advice_text_init(struct advice_text *text, const struct plan *plan,
                      const struct topic *topic) {
    *text = (struct advice_text){.is_script = topic->situation.trouble == TROUBLE_SHARED_GPU};
    bool has_advice_call = false;
    bool is_past_lead = false;
    for (size_t first = 0, end; first < plan->count; first = end) {
        is_past_lead |= text->code.size > 0 || (first > 0 && has_condition(&plan->steps[first]) &&
                                                plan->steps[first].condition != IF_NEVER_WRITTEN);
        end = add_steps(is_past_lead ? &text->alternatives : &text->lead, plan, first, topic);
        /* Code under a later remedy would be mistaken for the first remedy's, so it is given only
         * if the first has none. */
        const bool gets_code =
            !is_past_lead &&
            (first == 0 || (plan->steps[0].remedy == REMEDY_MOVE_STEP && !topic->is_plural));
        for (size_t i = first; gets_code && i < end; i++)
            add_code(&text->code, &plan->steps[i], topic, end - first > 1);
        has_advice_call |= is_advice_call(plan->steps[first].remedy);
    }
    if (plan->count == 0)
        add_words_for_none(&text->lead, topic);
    if (plan->count > 0 && is_prefetch(plan->steps[0].remedy) &&
        is_cold(topic->situation.trouble) && topic_has(topic, FAULTS_TO_GPU) &&
        topic->situation.platform->hides_first_touches) {
        buffer_start_sentence(&text->alternatives);
        buffer_add(&text->alternatives,
                   "Prefetch that kernel's outputs too: their faults would not show here.");
    }
    if (has_advice_call && topic->situation.platform->hides_advice) {
        buffer_start_sentence(&text->alternatives);
        buffer_add(&text->alternatives, "(This trace does not show what advice is already given.)");
    }
}

void advice_text_finish(struct advice_text *text) {
    buffer_finish(&text->lead);
    buffer_finish(&text->code);
    buffer_finish(&text->alternatives);
}
