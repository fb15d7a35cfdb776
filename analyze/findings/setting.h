/* What the findings of one run have in common. */
#ifndef UM_FINDINGS_SETTING_H
#define UM_FINDINGS_SETTING_H

#include "analyze/advice/situation.h"
#include "analyze/model/fact_index.h"
#include "analyze/model/selection.h"

struct run_setting {
    const struct fact_index *index;
    const struct run *run;
    const struct platform *platform;
    struct selection *scope;
    pattern of_every_array;    /* what the log leaves open for all of them */
    struct map kept_bytes;     /* by allocation: its share of room.kept_bytes */
    uint64_t pageable_copy_ns; /* of all arrays */
    struct map gpu_stacks;     /* the stacks with an allocation that a GPU uses */
};

/* Also fills in `platform`, except for has_gpu_for_each_rank. */
void run_setting_init(struct run_setting *setting, struct platform *platform,
                      const struct fact_index *index, const struct run *run);
void run_setting_finish(struct run_setting *setting);

#endif
