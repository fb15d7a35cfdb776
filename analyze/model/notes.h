/* What a reader must know before trusting the figures. */
#ifndef UM_MODEL_NOTES_H
#define UM_MODEL_NOTES_H

#include "analyze/model/fact_index.h"
#include "analyze/model/run.h"

/* Besides the codes that logs carry (lib/format/values.h). */
#define NOTE_CORRUPT "corrupt"
#define NOTE_MISSING_RANKS "missing-ranks"
#define NOTE_UNREAD_INPUT "unread-input"
#define NOTE_MIXED_RUNS "mixed-runs"
#define NOTE_AMBIGUOUS_KERNEL "ambiguous-kernel"
#define NOTE_INFERRED_CALLER "inferred-caller"
#define NOTE_INFERRED_THREAD "inferred-thread"
#define NOTE_LOST_SAMPLES "lost-samples"
#define NOTE_NO_SYMBOLS "no-symbols"
#define NOTE_POOL "pool"
#define NOTE_PROGRAM_FAILED "program-failed"
#define NOTE_REMOTE_ACCESS "remote-access"
#define NOTE_UNBALANCED_REGIONS "unbalanced-regions"
#define NOTE_UNMANAGED_FAULTS "unmanaged-faults"
#define NOTE_UNIT_BYTES "bytes"

struct coverage_note {
    const char *code;
    char *text;
    bool makes_incomplete;
};

struct coverage {
    bool is_complete;
    VECTOR(struct coverage_note) notes; /* those that make it incomplete come first */
};

/* `ranks` is the number list that limited the input, or NULL. */
void coverage_init(struct coverage *coverage, const struct fact_index *facts, const struct run *run,
                   const char *ranks);
void coverage_finish(struct coverage *coverage);

#endif
