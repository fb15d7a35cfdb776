/* The regions that are open on each thread. */
#ifndef UM_ATTRIBUTE_REGIONS_H
#define UM_ATTRIBUTE_REGIONS_H

#include "analyze/attribute/catalog.h"

struct open_range {
    uint64_t id; /* of a start/end range; else the domain */
    uint64_t start;
    uint32_t name;
    uint32_t region; /* the path up to and including this range */
    uint32_t label;  /* the innermost Kokkos kernel */
    uint8_t kind;
    bool is_async;
};

struct thread_regions {
    uint32_t thread;
    uint64_t last_seen;
    uint64_t too_deep; /* pushes past the limit that have not been popped */
    VECTOR(struct open_range) open;
};

struct regions {
    struct catalog *catalog;
    const struct observer *observer;
    struct map threads;
    struct map starters; /* id of an open start/end range -> its thread */
    struct thread_regions *latest;
    VECTOR(struct thread_regions *) busy; /* threads with something open */
    uint64_t unmatched_ends;
    uint64_t too_deep;
};

struct place {
    uint32_t thread;
    uint32_t region;
    uint32_t label;
};

/* Takes pushes, pops, starts, ends and marks. */
void regions_apply(struct regions *regions, const struct um_event *event);

/* Where a thread that makes a call is. One with no regions of its own is in the start/end ranges
 * of the others, which belong to the whole process. */
struct place regions_of_caller(struct regions *regions, uint32_t thread, uint64_t time);

/* The region of a CPU fault. A `thread` of 0, for unknown, is replaced by a guess. A worker with no
 * regions of its own is in those of the thread that was last active. */
uint32_t regions_of_fault(const struct regions *regions, uint32_t *thread, uint64_t time);

/* Closes what is still open and notes what was unbalanced. */
void regions_close(struct regions *regions, uint64_t time, bool is_whole_log);

void regions_finish(struct regions *regions);

#endif
