/* What Unified Memory cost one process. Findings merge all ranks, and a mean hides a bad one. */
#ifndef UM_OWNERS_BURDEN_H
#define UM_OWNERS_BURDEN_H

#include "analyze/model/profile.h"

/* Zeroed is empty. */
struct burden {
    struct metrics metrics;
    struct tally first_uses; /* which a prefetch would speed up */
    struct tally departures;
    struct tally repeats; /* which a fix would remove */
    uint64_t returned_bytes;
};

/* These take each figure of the process once. */
void burden_add_cell(struct burden *burden, const struct cell_values *values);
void burden_add_fact(struct burden *burden, enum fact fact, const struct tally *tally);

/* The process's curable_ns, fault_ns and traffic_ns, and nothing else. */
struct process_values burden_values(const struct burden *burden, uint64_t explicit_stall_ns);

#endif
