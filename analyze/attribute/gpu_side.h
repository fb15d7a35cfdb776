/* GPU faults, and the code that a GPU was running. */
#ifndef UM_ATTRIBUTE_GPU_SIDE_H
#define UM_ATTRIBUTE_GPU_SIDE_H

#include "analyze/attribute/scene.h"

struct context_id find_context_on_gpu(struct scene *scene, struct gpu_slot gpu, uint64_t start,
                                      uint64_t end, uint64_t bytes);

/* The code behind a GPU-side event; `bytes` are what it moved. */
static inline struct origin origin_on_gpu(struct scene *scene, struct gpu_slot gpu, uint64_t start,
                                          uint64_t end, uint64_t bytes) {
    const struct operations *const operations = &scene->operations;
    return start < operations->sole_until && gpu.number == operations->sole.gpu.number
               ? operations->sole
               : (struct origin){find_context_on_gpu(scene, gpu, start, end, bytes), gpu};
}

void apply_gpu_fault(struct scene *scene, const struct um_event *event);

#endif
