/* Only a line that has grown since the last eviction can set a new peak, so an eviction looks at
 * those alone. */
#include "analyze/owners/device_memory.h"

#include <stdlib.h>

struct line {
    uint64_t bytes;
    uint32_t log_stack; /* of its first allocation */
    bool has_grown;
};

struct gpu_memory {
    struct map by_log_stack; /* bytes */
    struct map lines;        /* by location */
    VECTOR(struct line *) grown;
    uint64_t bytes;
};

static void gpu_memory_destroy(void *pointer) {
    struct gpu_memory *const gpu = pointer;
    map_finish(&gpu->by_log_stack);
    map_finish_with(&gpu->lines, free);
    free(gpu->grown.items);
    free(gpu);
}

void device_memory_finish(struct device_memory *memory) {
    map_finish_with(&memory->gpus, gpu_memory_destroy);
}

static struct line *line_of(struct gpu_memory *gpu, struct stacks *stacks, uint32_t log_stack) {
    const struct frame *const site = stacks_site(stacks, log_stack);
    const uint32_t location = site ? site->location : 0;
    struct line *line = map_get(&gpu->lines, location).pointer;
    if (!line) {
        line = allocate(1, sizeof *line);
        line->log_stack = log_stack;
        map_put_pointer(&gpu->lines, location, line);
    }
    return line;
}

void device_memory_apply(struct device_memory *memory, struct stacks *stacks,
                         const struct um_device_memory *record) {
    struct gpu_memory *const gpu =
        map_ensure(&memory->gpus, record->device, sizeof(struct gpu_memory));
    const uint64_t before = map_get(&gpu->by_log_stack, record->stack).number;
    const uint64_t after =
        record->is_freed ? before - MIN(before, record->bytes) : before + record->bytes;
    if (after > 0)
        map_put_number(&gpu->by_log_stack, record->stack, after);
    else if (before > 0)
        map_remove(&gpu->by_log_stack, record->stack);
    struct line *const line = line_of(gpu, stacks, record->stack);
    gpu->bytes += after - before;
    memory->peak_bytes = MAX(memory->peak_bytes, gpu->bytes);
    line->bytes += after - before;
    if (after > before && !line->has_grown) {
        line->has_grown = true;
        VECTOR_PUSH(&gpu->grown, line);
    }
}

uint64_t device_memory_in_use(const struct device_memory *memory, struct gpu_ordinal ordinal) {
    const struct gpu_memory *const gpu = map_get(&memory->gpus, ordinal.number).pointer;
    return gpu ? gpu->bytes : 0;
}

void device_memory_see_eviction(struct device_memory *memory, struct stacks *stacks,
                                struct gpu_ordinal ordinal) {
    struct gpu_memory *const gpu = map_get(&memory->gpus, ordinal.number).pointer;
    if (!gpu)
        return;
    memory->most_bytes = MAX(memory->most_bytes, gpu->bytes);
    for (size_t i = 0; i < gpu->grown.count; i++) {
        struct line *const line = gpu->grown.items[i];
        line->has_grown = false;
        if (line->bytes > memory->most_of_a_line) {
            memory->most_of_a_line = line->bytes;
            memory->that_line = stacks_resolve(stacks, line->log_stack);
        }
    }
    gpu->grown.count = 0;
}
