#include "analyze/wording/placement.h"

#include "analyze/base/units.h"
#include "analyze/wording/gains.h"
#include "analyze/wording/headline.h"
#include "analyze/wording/sizes.h"

#include <stdlib.h>

/* How launches go through an array that they fetch. */
void add_manner(struct evidence *evidence, const struct subject *subject) {
    const struct recurrence *const when = &subject->claim->recurrence;
    const uint64_t bytes = subject_sum(subject, LEG(TO_GPU) | LEG(FAULT)).bytes;
    if (subject_has(subject, IS_SPARSE))
        add_sentence(&evidence->remarks,
                     "The access is sparse: kernels use only a little of a 2 MiB block at a time.");
    else if (subject_has(subject, IN_SLICES) && when->recurs == ANSWER_YES && when->affected > 0 &&
             bytes > 0)
        add_sentence(&evidence->remarks, "Each %s takes the next slice%s, about %s.",
                     when->are_launches ? "launch" : "step", is_plural(subject) ? " of each" : "",
                     bytes_text(bytes / when->affected / subject->arrays.count /
                                MAX(subject->narrator->run->active_processes, 1))
                         .text);
}

void add_flood(struct evidence *evidence, const struct subject *subject) {
    add_code_clue(evidence, subject, "GPU", "The GPU", "zeroes",
                  subject_sum(subject, LEG(FAULT)).count ? LEG(FAULT)
                                                         : LEG(EVICTION) | LEG(LASTING_EVICTION));
    add_code_clue(evidence, subject, "Code", "The program", "prefers the GPU for",
                  LEG(ADVICE_CALL));
    add_capacity(subject->narrator, &evidence->remarks,
                 subject->narrator->findings->platform->room.peaks.evicted_bytes);
}

/* Describes only the array and kernel that stand to lose most, as the times of several would
 * overlap. */
void add_use_in_place(struct evidence *evidence, const struct subject *subject) {
    const struct narrator *const narrator = subject->narrator;
    const struct finding *worst = NULL;
    uint64_t most = 0;
    for (size_t i = 0; i < subject->members.count; i++) {
        const struct tally use =
            traffic_sum(narrator->profile, &subject->members.items[i]->rows, LEG(IN_PLACE));
        worst = use.bytes > most ? subject->members.items[i] : worst;
        most = MAX(most, use.bytes);
    }
    if (!worst)
        return;
    const struct spots spots = spots_of(narrator->profile, &worst->rows, LEG(IN_PLACE), false);
    const struct tally *const use = &spots.all.items[0].tally;
    struct buffer *const text = add_clue(evidence, "GPU", "The array");
    add_array_name(narrator, text, worst->allocation);
    buffer_printf(text, " was %.0f%% on the host during %s%s",
                  percent_of(use->copy_ns, use->stall_ns),
                  duration_text(use->stall_ns / MAX(narrator->run->active_processes, 1)).text,
                  per_process(narrator->run));
    add_place(narrator, text, &spots.all.items[0].code);
    buffer_add(text, ", which was passed it");
    if (spots.all.count > 1)
        buffer_printf(text, ", and in %s more", grouped_text(spots.all.count - 1).text);
    if (worst->claim.situation.pattern & IS_UNSAMPLED)
        add_sentence(
            &evidence->remarks,
            "No sample shows where it lay, so this assumes that the host touched it first.");
    add_sentence(&evidence->remarks, "A kernel may not touch all that it is passed.");
    free(spots.all.items);
}

void add_evictions(struct evidence *evidence, const struct subject *subject) {
    add_code_clue(evidence, subject, "GPU", "The GPU",
                  subject_has(subject, BY_COUNTERS) ? "has access counters fetch" : "fetches",
                  LEG(TO_GPU) | LEG(PREFETCH));
    add_use_in_place(evidence, subject);
    if (subject_sum(subject, LEG(EVICTOR)).count == 0)
        return;
    struct buffer *const text =
        add_clue(evidence, "Room", is_plural(subject) ? "They are" : "It is");
    buffer_add(text, "evicted by ");
    add_partners(subject, text, LEG(EVICTOR), "its own pages");
}

void add_misfit(struct evidence *evidence, const struct subject *subject) {
    const struct room *const room = &subject->narrator->findings->platform->room;
    if (!subject_has(subject, FIT_TOO_LARGE) || !subject_has(subject, FAULTS_TO_GPU))
        return;
    struct allocation_values values;
    profile_values(subject->narrator->profile, TABLE_ALLOCATIONS, subject->arrays.items[0],
                   &values);
    const uint64_t evicted = subject_sum(subject, LEG(LASTING_EVICTION)).bytes;
    add_sentence(&evidence->remarks, "%s not fit the GPU%s",
                 is_plural(subject) ? "They do" : "It does",
                 is_plural(subject) || values.size_bytes > room->peaks.room_bytes
                     ? ""
                     : " beside that kernel's other data");
    if (evicted > 0)
        buffer_printf(&evidence->remarks, ", and %s of %s was evicted%s", bytes_text(evicted).text,
                      it_or_them(subject), over_processes(subject));
    buffer_add(&evidence->remarks, ".");
    add_capacity(subject->narrator, &evidence->remarks, room->peaks.evicted_bytes);
}

void add_samples(struct evidence *evidence, const struct subject *subject) {
    struct allocation_values values;
    profile_values(subject->narrator->profile, TABLE_ALLOCATIONS, subject->arrays.items[0],
                   &values);
    add_sentence(&evidence->remarks, "%u%% of %s %s was on the host in the samples taken then.",
                 (unsigned)busy_percent_on_host(subject->narrator->index, subject->arrays.items[0]),
                 is_plural(subject) ? "the first one's" : "its",
                 bytes_text(values.size_bytes).text);
    add_sentence(&evidence->remarks,
                 "The kernels may or may not have used %s: remote accesses leave no record.",
                 it_or_them(subject));
}
