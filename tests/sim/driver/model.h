/* What the driver's calls do to managed memory. These take the model's lock themselves. */
#ifndef UM_SIM_MODEL_H
#define UM_SIM_MODEL_H

#include "tests/sim/driver/block.h"

/* Returns 0 when there is no room. Memory whose context is NULL outlives every reset. */
uintptr_t sim_allocate(size_t bytes, CUcontext context);

/* 0 if no allocation starts there. */
size_t sim_size_of(uintptr_t address);
void sim_free(uintptr_t address);
void sim_free_context(CUcontext context);

/* The same for memory that is fixed on a processor: device memory, or pinned memory on the CPU. */
uintptr_t sim_fixed_allocate(size_t bytes, int processor, CUcontext context);
size_t sim_device_size_of(uintptr_t address);
void sim_fixed_free(uintptr_t address);
void sim_fixed_free_context(CUcontext context);

/* The processor whose fixed memory holds an address, or SIM_NOWHERE. */
int sim_fixed_home(uintptr_t address);

/* Whether an address is neither managed nor fixed. */
bool sim_is_malloc(uintptr_t address);

/* Pins memory that the program owns, unless some of it is fixed already. sim_fixed_free unpins it.
 */
bool sim_fixed_register(uintptr_t address, size_t bytes, CUcontext context);

/* The allocation that holds an address; it has no bytes if there is none. */
struct sim_extent {
    uintptr_t address;
    size_t bytes;
};
struct sim_extent sim_managed_extent(uintptr_t address);
struct sim_extent sim_fixed_extent(uintptr_t address);

/* Whether one allocation holds the whole range. */
bool sim_is_managed(uintptr_t address, size_t bytes);

void sim_prefetch(uintptr_t address, size_t bytes, int processor);
void sim_discard(uintptr_t address, size_t bytes);
void sim_advise(uintptr_t address, size_t bytes, CUmem_advise advice, int processor);

/* Gives a processor access to a page. Returns false if the address is not in use. */
bool sim_serve_fault(uintptr_t address, int processor, bool is_write, uintptr_t pc);

/* Routes SIGSEGV in managed memory to sim_serve_fault. */
void sim_trap_init(void);

#endif
