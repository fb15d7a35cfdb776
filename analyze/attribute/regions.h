/* The regions that are open on each thread. */
#ifndef UM_ATTRIBUTE_REGIONS_H
#define UM_ATTRIBUTE_REGIONS_H

#include "analyze/attribute/shortlist.h"

/* Regions inside one another. */
struct nesting {
    uint32_t path;   /* the shortlist's */
    uint32_t region; /* the profile's, where the output shows regions; else 0 */
};

struct place {
    uint32_t thread;
    struct nesting nesting;
    uint32_t log_label; /* of the innermost Kokkos kernel */
};

/* Threads that have something open are listed by how recently they were active. */
enum busy_list { WITH_REGION, WITH_STARTED_RANGE, BUSY_LISTS };

/* Zeroed, with the first three set, is ready. */
struct regions {
    struct catalog *catalog;
    struct shortlist *shortlist;
    const struct observer *observer;
    struct map threads;
    struct map starters; /* id of an open start/end range -> its thread */
    struct thread_regions *latest;
    struct thread_regions *latest_busy[BUSY_LISTS];
    uint64_t unmatched_ends;
    uint64_t too_deep;
};

/* Takes pushes, pops, starts, ends and marks. */
void regions_apply(struct regions *regions, const struct um_event *event);

/* A thread makes a call. */
void regions_see_caller(struct regions *regions, uint32_t thread, uint64_t time);

/* Likewise, and says where it is. One with no regions of its own is in the start/end ranges of the
 * others, which belong to the whole process. */
struct place regions_of_caller(struct regions *regions, uint32_t thread, uint64_t time);

/* The profile's id for the region that a thread is in, where the output shows regions; else 0. */
uint32_t regions_innermost(struct regions *regions, uint32_t thread);

/* Where a CPU fault is. A `thread` of 0, for unknown, is replaced by a guess. A worker with no
 * regions of its own is in those of the thread that was last active. */
struct place regions_of_fault(struct regions *regions, uint32_t thread, uint64_t time);

/* Closes what is still open and notes what was unbalanced. */
void regions_close(struct regions *regions, uint64_t time, bool is_whole_log);

void regions_finish(struct regions *regions);

#endif
