/* What a reader must know before trusting the figures. */
#ifndef UM_MODEL_NOTES_H
#define UM_MODEL_NOTES_H

#include "analyze/model/fact_index.h"
#include "analyze/model/note_codes.h"
#include "analyze/model/run.h"

struct coverage_note {
    const char *code;
    char *text;
    bool makes_incomplete;
    bool is_warning; /* the data is incomplete, or mixes several runs */
};

struct coverage {
    bool is_complete;
    size_t runs;
    VECTOR(struct coverage_note) notes; /* the warnings come first */
};

/* `ranks` is the number list that limited the input, or NULL. */
void coverage_init(struct coverage *coverage, const struct fact_index *facts, const struct run *run,
                   const char *ranks);

/* This note is about the inputs, so no profile or summary holds it. */
void coverage_add_other_runs(struct coverage *coverage, const char *text);

void coverage_finish(struct coverage *coverage);

#endif
