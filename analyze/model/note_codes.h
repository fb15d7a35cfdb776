/* The codes of the analyzer's own notes. Those that logs carry are in lib/format/values.h. */
#ifndef UM_MODEL_NOTE_CODES_H
#define UM_MODEL_NOTE_CODES_H

#define NOTE_CORRUPT "corrupt"
#define NOTE_MISSING_RANKS "missing-ranks"
#define NOTE_MIXED_RUNS "mixed-runs"
#define NOTE_OTHER_RUNS "other-runs"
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
#define NOTE_UNPASSED_FAULTS "unpassed-faults"
#define NOTE_UNSCANNED_KERNELS "unscanned-kernels"
#define NOTE_UNIT_BYTES "bytes"

#endif
