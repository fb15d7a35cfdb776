/* CPU faults: their sampled stacks, and the migrations that they cause. */
#ifndef UM_ATTRIBUTE_CPU_SIDE_H
#define UM_ATTRIBUTE_CPU_SIDE_H

#include "analyze/attribute/fault_callers.h"
#include "analyze/attribute/scene.h"

/* Most faults of a streak (see scene.h) have the code of the one before. */
struct faulting_code {
    uint64_t streak; /* in which it holds for any fault with this pc and stack; or 0 */
    uint64_t pc;
    uint32_t log_stack;
    struct context_id context;
    bool has_callers;
};

struct cpu_side {
    struct scene *scene;
    struct faulting_code last;
    struct deque cpu_faults; /* recent ones, for the migrations that they cause */
    struct deque samples;    /* within the clock tolerance of now, and a few before */
    uint64_t samples_applied;
    struct fault_callers fault_callers;
    bool is_in_flood; /* of page faults, which the default sampling sits out */
};

/* `file` is the log, whose samples it reads ahead. */
void cpu_side_init(struct cpu_side *side, struct scene *scene, int file);
void cpu_side_finish(struct cpu_side *side);

void announce_fault_sample(struct cpu_side *side, const struct um_event *event);
void apply_fault_sample(struct cpu_side *side, const struct um_event *event);
void apply_cpu_fault(struct cpu_side *side, const struct um_event *event);

/* The context of the CPU fault that caused a migration to the host, or 0. With `may_be_old`, that
 * can be a fault from long before. */
struct context_id context_of_cause_on_host(struct cpu_side *side, const struct um_event *migration,
                                           bool may_be_old);
struct context_id context_on_host(struct cpu_side *side, uint32_t thread, uint32_t stack);

#endif
