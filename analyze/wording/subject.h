/* The findings that one story is about: a problem's, or a single one. */
#ifndef UM_WORDING_SUBJECT_H
#define UM_WORDING_SUBJECT_H

#include "analyze/wording/places.h"

struct subject {
    struct narrator *narrator;
    const struct claim *claim;
    VECTOR(const struct finding *) members; /* the one that leads comes first */
    VECTOR(uint32_t) arrays;                /* theirs, each once */
    struct traffic_rows rows;
    size_t dragged_arrays; /* further ones, which only move along */
};

void subject_of_finding(struct subject *subject, struct narrator *narrator,
                        const struct finding *finding);
void subject_of_problem(struct subject *subject, struct narrator *narrator,
                        const struct problem *problem);
void subject_finish(struct subject *subject);

static inline struct tally subject_sum(const struct subject *subject, uint32_t legs) {
    return traffic_sum(subject->narrator->profile, &subject->rows, legs);
}

static inline bool subject_has(const struct subject *subject, pattern bits) {
    return subject->claim->situation.pattern & bits;
}

static inline bool is_plural(const struct subject *subject) {
    return subject->arrays.count > 1;
}

/* The place of the heaviest row of some legs. */
void add_main_place(const struct subject *subject, struct buffer *out, uint32_t legs);

#endif
