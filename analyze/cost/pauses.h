/* Tells the fixed cost of a fault from the program's own work. The driver serves a fault with a
 * burst of copies. The pause after it is the work on those bytes plus the cost of the next fault,
 * so a straight line through pause against size gives that cost. */
#ifndef UM_COST_PAUSES_H
#define UM_COST_PAUSES_H

#include "analyze/model/traffic.h"

#include <stdbool.h>
#include <stddef.h>

/* A line is fitted to this many at a time, since the work on a byte changes as a program runs. */
enum { BURSTS_FITTED = 96 };

struct burst {
    uint64_t bytes; /* that the program then works on, so none that were evicted */
    uint64_t pause_ns;
    bool is_parallel; /* it serves faults on several parts of one block */
};

/* Zeroed is empty. */
struct pauses {
    struct burst open;
    uint64_t first_start, start, end;
    uint64_t faulted_end; /* the address after the open burst's last faulted record */
    uint64_t busy_ns;     /* inside bursts */
    uint64_t fitted_ns;   /* between them, and due to faults */
    uint64_t guessed_ns;  /* likewise, where no line could be fitted */
    bool is_open;
    size_t count;
    uint64_t latency_ns; /* of the last fit, which outlasts a reset; 0 before any */
    struct burst bursts[BURSTS_FITTED];
};

/* How one side's faults are served. */
struct pace {
    uint64_t burst_gap_ns; /* copies closer than this serve the same fault */
    uint64_t latency_ns;   /* of a fault, where nothing better is known */
};

void pauses_next_burst(struct pauses *pauses, const struct pace *pace, uint64_t start);

static inline void pauses_add(struct pauses *pauses, const struct pace *pace, uint64_t start,
                              uint64_t end, uint64_t bytes) {
    if (!pauses->is_open || start >= pauses->end + pace->burst_gap_ns)
        pauses_next_burst(pauses, pace, start);
    pauses->open.bytes += bytes;
    pauses->end = end > pauses->end ? end : pauses->end;
}

/* Which of the pages that were just added had a fault. */
static inline void pauses_add_fault(struct pauses *pauses, uint64_t address, uint64_t bytes) {
    pauses->open.is_parallel |=
        address != pauses->faulted_end && pauses->faulted_end != 0 &&
        address / DRIVER_BLOCK_SIZE == (pauses->faulted_end - 1) / DRIVER_BLOCK_SIZE;
    pauses->faulted_end = address + bytes;
}

/* Completes the three sums. */
void pauses_close(struct pauses *pauses, const struct pace *pace);
void pauses_reset(struct pauses *pauses);

#endif
