#include "analyze/wording/subject.h"

#include <stdlib.h>

static void add_member(struct subject *subject, struct map *seen, const struct finding *finding) {
    VECTOR_PUSH(&subject->members, finding);
    traffic_rows_append(&subject->rows, &finding->rows);
    traffic_rows_append(&subject->rows, &finding->context);
    if (finding->allocation && !map_exchange(seen, finding->allocation, 1))
        VECTOR_PUSH(&subject->arrays, finding->allocation);
}

void subject_of_finding(struct subject *subject, struct narrator *narrator,
                        const struct finding *finding) {
    *subject = (struct subject){narrator, &finding->claim, .dragged_arrays = 0};
    struct map seen = {0};
    add_member(subject, &seen, finding);
    map_finish(&seen);
}

static bool leads(const struct finding *finding, const struct problem *problem) {
    const struct situation *const own = &finding->claim.situation;
    return own->trouble == problem->claim.situation.trouble &&
           own->kept_bytes == problem->claim.situation.kept_bytes;
}

/* If a filter leaves only a problem's dragged findings, the story is about those. */
void subject_of_problem(struct subject *subject, struct narrator *narrator,
                        const struct problem *problem) {
    const struct finding *const all = narrator->findings->all.items;
    const uint32_t *const indexes = problem->findings.items;
    const struct finding *lead = &all[indexes[0]];
    for (size_t i = problem->findings.count; i-- > 0;)
        lead = leads(&all[indexes[i]], problem) ? &all[indexes[i]] : lead;
    *subject = (struct subject){narrator, is_dragged(lead) ? &lead->claim : &problem->claim,
                                .dragged_arrays = 0};
    struct map seen = {0};
    add_member(subject, &seen, lead);
    for (size_t i = 0; i < problem->findings.count; i++) {
        const struct finding *const finding = &all[indexes[i]];
        if (is_dragged(finding) && !is_dragged(lead))
            subject->dragged_arrays += !map_exchange(&seen, finding->allocation, 1);
        else if (finding != lead)
            add_member(subject, &seen, finding);
    }
    map_finish(&seen);
}

void subject_finish(struct subject *subject) {
    free(subject->members.items);
    free(subject->arrays.items);
    free(subject->rows.all.items);
}

void add_main_place(const struct subject *subject, struct buffer *out, uint32_t legs) {
    const struct code code = main_code(subject->narrator->profile, &subject->rows, legs);
    add_place(subject->narrator, out, &code);
}
