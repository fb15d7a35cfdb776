/* Gives each slice of one process a track on which it nests. */
#ifndef UM_OUTPUT_TRACE_TRACKS_H
#define UM_OUTPUT_TRACE_TRACKS_H

#include "analyze/output/trace/slices.h"

/* Zeroed is empty. */
struct tracks {
    struct interner keys;
    struct map groups; /* by key id */
    uint32_t made;     /* in all processes, since viewers take thread ids to be unique */
};

struct placement {
    uint32_t thread; /* a real thread's id, or one that stands for a track */
    bool is_new_track;
};

struct placement tracks_place(struct tracks *tracks, const struct slice *slice);

/* Forgets the process; the tracks can then be used for the next. */
void tracks_finish(struct tracks *tracks);

#endif
