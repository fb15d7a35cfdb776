/* Logs unwound page faults, holding back those that come before the recording has started. */
#ifndef UM_FAULTS_SAMPLES_H
#define UM_FAULTS_SAMPLES_H

#include "lib/base/table.h"
#include "lib/sources/faults/event.h"

enum { UM_FAULT_DEPTH = 128 };

/* Starts zeroed. */
struct um_fault_log {
    bool is_open;
    uint64_t clock_offset;
    struct um_early_fault *early;
    size_t early_count;
    struct um_table early_stacks;
};

/* Measures the log's clock against the kernel's, which it may drift from. */
void um_fault_log_set_clock(struct um_fault_log *log);

/* `serial` is the allocation's. False if there is no room for the fault. */
bool um_fault_log_add(struct um_fault_log *log, const struct um_raw_fault *fault, uint32_t serial,
                      const uint64_t *pcs, size_t depth);

/* Logs the faults that were held back, unless their allocations were freed before the recording
 * began. Later calls do nothing. */
void um_fault_log_open(struct um_fault_log *log);

void um_fault_log_finish(struct um_fault_log *log);

#endif
