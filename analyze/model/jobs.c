#include "analyze/model/jobs.h"

#include "analyze/base/strings.h"
#include "lib/format/number_list.h"

#include <stdlib.h>

enum { RANKS_MAX = 1 << 24 };

bool recording_of_process(const struct profile *profile, uint32_t id, struct recording *recording) {
    const struct process *const key = profile_key(profile, TABLE_PROCESSES, id);
    struct process_values values;
    profile_values(profile, TABLE_PROCESSES, id, &values);
    const uint64_t start = (uint64_t)key->start_high << 32 | key->start_low;
    *recording = (struct recording){.run_name = or_empty(profile_string(profile, key->run)),
                                    .host = or_empty(profile_string(profile, key->host)),
                                    .command = or_empty(profile_string(profile, key->command)),
                                    .start = start,
                                    .end = start + values.duration_ns,
                                    .pid = key->pid,
                                    .rank = key->rank,
                                    .ranks = (uint32_t)values.ranks,
                                    .launch = key->launch,
                                    .is_import = key->origin != UM_ORIGIN_COLLECTOR};
    return key->pid != 0 || key->run != 0;
}

static void add_process(struct jobs *jobs, size_t run, const struct profile *profile, uint32_t id) {
    const struct process *const key = profile_key(profile, TABLE_PROCESSES, id);
    struct process_values values;
    profile_values(profile, TABLE_PROCESSES, id, &values);
    jobs->has_copies |= values.copies > 1;
    struct job_ranks *const job = &jobs->by_run[run];
    job->size = MAX(job->size, values.ranks);
    if (key->recorded_ranks)
        job->recorded = profile_string(profile, key->recorded_ranks);
    if (key->is_ranked)
        map_put_number(&job->present, key->rank, 1);
}

void jobs_init(struct jobs *jobs, const struct profile *profile) {
    const uint32_t count = profile_count(profile, TABLE_PROCESSES);
    struct recording *const by_id = allocate(count + 1, sizeof *by_id);
    recording_list known = {0};
    for (uint32_t id = 1; id <= count; id++) {
        if (recording_of_process(profile, id, &by_id[id]))
            VECTOR_PUSH(&known, &by_id[id]);
    }
    *jobs = (struct jobs){0};
    runs_init(&jobs->runs, &known);
    jobs->by_run = allocate(jobs->runs.all.count, sizeof *jobs->by_run);
    for (size_t i = 0; i < known.count; i++)
        add_process(jobs, known.items[i]->run, profile, (uint32_t)(known.items[i] - by_id));
    free(known.items);
    free(by_id);
}

void jobs_finish(struct jobs *jobs) {
    for (size_t i = 0; i < jobs->runs.all.count; i++)
        map_finish(&jobs->by_run[i].present);
    free(jobs->by_run);
    runs_finish(&jobs->runs);
}

struct spans jobs_missing_ranks(const struct jobs *jobs, size_t run, const char *wanted) {
    const struct job_ranks *const job = &jobs->by_run[run];
    struct spans missing = {0};
    for (uint32_t rank = 0; rank < MIN(job->size, RANKS_MAX); rank++) {
        if (map_get(&job->present, rank).number == 0 &&
            (!wanted || um_number_list_holds(wanted, rank)) &&
            (!job->recorded || um_number_list_holds(job->recorded, rank)))
            spans_add(&missing, rank);
    }
    return missing;
}
