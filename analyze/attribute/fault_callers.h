/* Who called the library code of a CPU fault that the default sampling passed over.
 *
 * CUPTI gives every fault's instruction, and perf the stacks of some faults. The others get the
 * callers on which the samples of the same instruction in the same allocation agree. Those of the
 * whole run count, since a second caller may show only late, so they are read before the pass. */
#ifndef UM_ATTRIBUTE_FAULT_CALLERS_H
#define UM_ATTRIBUTE_FAULT_CALLERS_H

#include "analyze/names/catalog.h"

struct sampled_page {
    uint32_t pc; /* its low half, which is all that some CUPTI versions are reported to give */
    uint32_t stack;
    uint64_t page;
};

/* Zeroed, it infers nothing. */
struct fault_callers {
    struct catalog *catalog;
    VECTOR(struct sampled_page) pages; /* by instruction, then page */
    struct map agreements;             /* by range of `pages` */
    bool is_sampling_partial;          /* the log has samples, but not of every fault */
    bool is_noted;
};

/* Reads the samples of a log, unless --fault-stacks took one of every fault. */
void fault_callers_init(struct fault_callers *callers, struct catalog *catalog, int file);
void fault_callers_finish(struct fault_callers *callers);

struct unsampled_fault {
    uint64_t pc, page;
    uint64_t first_page, end; /* of its allocation */
    uint32_t instruction;     /* the profile's stack for `pc` alone */
    bool is_in_flood;
    bool
        is_in_sweep; /* one instruction faults page after page, from here to where it was sampled */
};

/* The instruction's stack, with any callers that can be inferred. */
uint32_t fault_callers_infer(struct fault_callers *callers, const struct unsampled_fault *fault);

#endif
