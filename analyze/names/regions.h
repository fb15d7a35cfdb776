/* The regions that are open on each thread. */
#ifndef UM_NAMES_REGIONS_H
#define UM_NAMES_REGIONS_H

#include "analyze/names/shortlist.h"

/* Regions inside one another. */
struct nesting {
    uint32_t path;   /* a path of the shortlist */
    uint32_t region; /* the profile's, where the output shows regions; else 0 */
};

struct place {
    uint32_t thread;
    struct nesting nesting;
    uint32_t log_label;  /* of the innermost Kokkos kernel */
    uint32_t is_outside; /* the recorded window; set by the caller of these functions */
};

/* Threads that have something open, or have not ended, are listed by how recently they were active.
 */
enum busy_list { WITH_REGION, WITH_STARTED_RANGE, ALIVE, BUSY_LISTS };

/* What analyze/attribute/window.h needs to remember of a region's start. */
struct window_reading {
    uint64_t open_ns, closings;
};

struct left_region {
    uint32_t region; /* as in struct nesting */
    uint32_t log_name;
    uint64_t start, end;
    struct window_reading window;
};

/* Zeroed, with the first two set, is ready. */
struct regions {
    struct catalog *catalog;
    struct shortlist *shortlist;
    const struct observer *observer;                              /* may be NULL */
    void (*leave)(void *context, const struct left_region *left); /* may be NULL */
    void *context;
    struct window_reading window; /* copied into each range that opens */
    struct map threads;
    struct map workers; /* OpenMP's threads that have faulted; they work for another thread */
    size_t live_threads;
    struct map starters; /* id of an open start/end range -> its thread */
    struct thread_regions *latest;
    struct thread_regions *latest_busy[BUSY_LISTS];
    uint64_t unmatched_ends;
    uint64_t too_deep;
};

/* Takes pushes, pops, starts, ends, marks and the ends of threads. */
void regions_apply(struct regions *regions, const struct um_event *event);

/* A thread makes a call. */
void regions_see_caller(struct regions *regions, uint32_t thread);

/* The same, and returns where the thread is. A thread with no regions of its own is in the
 * start/end ranges of another, since those belong to the whole process. */
struct place regions_of_caller(struct regions *regions, uint32_t thread);

/* A sample can show a thread that has made no call. */
bool regions_know_thread(const struct regions *regions, uint32_t thread);
void regions_add_faulting_thread(struct regions *regions, uint32_t thread, bool is_worker);

/* Where a CPU fault is. A `thread` of 0, for unknown, stays 0 unless only one is alive. An
 * unknown thread or a worker is in the regions that all other threads are in, or else in none. */
struct place regions_of_fault(struct regions *regions, uint32_t thread);

/* Closes what is still open and notes what was unbalanced. */
void regions_close(struct regions *regions, uint64_t time, bool is_whole_log);

void regions_finish(struct regions *regions);

#endif
