/* The runs in a profile, and which of their ranks it holds. */
#ifndef UM_MODEL_JOBS_H
#define UM_MODEL_JOBS_H

#include "analyze/base/map.h"
#include "analyze/input/files/runs.h"
#include "analyze/model/profile.h"
#include "analyze/model/spans.h"

struct job_ranks {
    uint64_t size;
    const char *recorded; /* the number list of um-record --ranks, or NULL */
    struct map present;
};

struct jobs {
    struct runs runs;
    struct job_ranks *by_run;
    bool has_copies; /* some process was added twice */
};

void jobs_init(struct jobs *jobs, const struct profile *profile);
void jobs_finish(struct jobs *jobs);

/* `wanted` is the number list that limited the input, or NULL. */
struct spans jobs_missing_ranks(const struct jobs *jobs, size_t run, const char *wanted);

/* Fails for a log that was cut before its process record, which belongs to no known run. */
bool recording_of_process(const struct profile *profile, uint32_t id, struct recording *recording);

#endif
