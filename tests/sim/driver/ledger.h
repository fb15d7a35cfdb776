/* The simulator's own account of who moved what. Callers hold the model's lock. */
#ifndef UM_SIM_LEDGER_H
#define UM_SIM_LEDGER_H

#include "tests/sim/driver/block.h"
#include "tests/sim/driver/tools.h"

#define SIM_COUNTER(name) CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_##name
#define SIM_CAUSE(name) CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_##name
#define SIM_MAP_CAUSE(name) CUPTI_ACTIVITY_UNIFIED_MEMORY_REMOTE_MAP_CAUSE_##name

/* Notes a Unified Memory record and sends it to CUPTI. */
void sim_report(const struct sim_actor *actor, struct sim_record record);

void sim_ledger_allocation(const struct sim_allocation *allocation);
void sim_ledger_unowned_copies(const struct sim_actor *actor, uint64_t count, uint64_t bytes,
                               uint64_t ns);

/* `passed` are the starts of the arrays in its argument; the rest is what it used in place. */
void sim_ledger_kernel(const struct sim_record *record, const uintptr_t *passed, size_t count,
                       uint64_t bytes, uint64_t ns);
void sim_ledger_write(void);

/* The calling thread's open regions, joined by slashes, and its kernel label or NULL. */
const char *sim_thread_region(void);
const char *sim_thread_label(void);

#endif
