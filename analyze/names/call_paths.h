/* The call paths that allocate, and what shows whether two of them make different arrays: that both
 * are alive at once. model/rows.c draws the conclusions. */
#ifndef UM_NAMES_CALL_PATHS_H
#define UM_NAMES_CALL_PATHS_H

#include "analyze/base/interner.h"
#include "analyze/names/stacks.h"

struct call_path {
    uint32_t stack;
    const struct frame *site;
    uint32_t name;                  /* the site, with the twin's number after the first */
    uint32_t twin;                  /* tells apart calls on one line, from 1 */
    uint32_t twin_line;             /* for later twins: their line, if outside the site */
    uint64_t parts_at, launches_at; /* as in struct allocation_values */
    uint32_t live;
    uint32_t log_stack;
    struct call_path *next_alike; /* has the same lines, but other instructions */
    uint32_t twin_depth;          /* in the first of those: where their instructions differ */
    uint32_t length;
    uint32_t forks[]; /* of the tree of lines, from the site outwards */
};

/* Zeroed, with `stacks` set, is empty. */
struct call_paths {
    struct stacks *stacks;
    struct map by_log_stack;
    struct map by_stack;   /* the first path with that stack */
    struct map forks;      /* parent << 32 | location -> id */
    VECTOR(uint32_t) live; /* by fork id - 1 */
};

void call_paths_finish(struct call_paths *paths);

/* NULL where the stack is empty. */
struct call_path *call_path_of(struct call_paths *paths, uint32_t log_stack);

void call_paths_allocate(struct call_paths *paths, uint32_t log_stack);
void call_paths_free(struct call_paths *paths, uint32_t log_stack);

#endif
