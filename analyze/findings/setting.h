/* What the situations of one run have in common. */
#ifndef UM_FINDINGS_SETTING_H
#define UM_FINDINGS_SETTING_H

#include "analyze/advice/situation.h"
#include "analyze/model/fact_index.h"
#include "analyze/model/run.h"

struct run_setting {
    struct platform platform;
    struct capacity capacity;
    const struct fact_key *device_site; /* of capacity.device_site_bytes; may be NULL */
    uint64_t evicted_at_once;
    struct map kept_bytes;  /* by allocation: its share of capacity.kept_bytes */
    struct map misfits;     /* by kernel and launch stack: a bit for each fit that was seen */
    struct map evictors;    /* likewise: those that evicted anything */
    enum language language; /* for allocations without a stack */
    bool uses_mpi;
    bool has_stray_atomics; /* which may have been on any array */
    bool sees_gpu_use;      /* in every process */
};

void run_setting_init(struct run_setting *setting, const struct fact_index *facts,
                      const struct run *run);
void run_setting_finish(struct run_setting *setting);

/* Whether all the data of the kernel behind a fact fits the GPU. */
enum fit kernel_fit(const struct run_setting *setting, const struct fact_key *key);
bool kernel_evicts(const struct run_setting *setting, const struct fact_key *key);

#endif
