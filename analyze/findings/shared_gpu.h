/* Whether several ranks of one run use one GPU. */
#ifndef UM_FINDINGS_SHARED_GPU_H
#define UM_FINDINGS_SHARED_GPU_H

#include "analyze/model/run.h"

struct gpu_sharing {
    struct map devices;     /* that are shared */
    uint32_t example;       /* one of them */
    VECTOR(uint32_t) ranks; /* that use the example */
    bool has_gpu_for_each_rank;
};

void gpu_sharing_init(struct gpu_sharing *sharing, const struct profile *profile);
void gpu_sharing_finish(struct gpu_sharing *sharing);

#endif
