/* Which processes are one run. */
#ifndef UM_INPUT_FILES_RUNS_H
#define UM_INPUT_FILES_RUNS_H

#include "analyze/base/buffer.h"
#include "analyze/base/memory.h"

#include <stdbool.h>

/* One process, as a log, a summary or a trace knows it. Its strings are borrowed, and not NULL. */
struct recording {
    const char *run_name, *host, *command;
    uint64_t start, end;
    uint32_t pid, rank, ranks, launch;
    bool is_import;
    size_t run; /* set by runs_init */
};

typedef VECTOR(struct recording *) recording_list;

struct named_run {
    const char *name;
    uint64_t start;
    size_t age; /* how many later runs have the same name */
};

struct runs {
    VECTOR(struct named_run) all; /* by name, then by time */
};

/* Processes of one name are one run, unless the job was recorded again. Sorts the list. */
void runs_init(struct runs *runs, recording_list *recordings);
void runs_finish(struct runs *runs);

/* What --run calls it: NAME, or NAME~1 for the one before that. */
void buffer_add_run_label(struct buffer *out, const struct named_run *run);

/* "a, b and 3 more" */
void buffer_add_run_labels(struct buffer *out, const struct named_run *runs, size_t count);

#endif
