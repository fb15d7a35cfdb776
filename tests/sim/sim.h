/* What a program on the simulated GPU uses besides the CUDA API. */
#ifndef UM_SIM_H
#define UM_SIM_H

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The function handle of every launch call; the call's first parameter is the one argument. The
 * launch copies this struct and the argument, but the name must stay valid. */
struct sim_kernel {
    const char *name;
    void (*body)(void *argument, size_t threads);
    size_t argument_bytes;
};

/* Launches a kernel named "touch" that adds one to every 4,096th byte. */
cudaError_t cudaSimTouch(void *data, size_t bytes, cudaStream_t stream);

/* The headers that declare these are not among those that `make deps` fetches. */
cudaError_t cudaProfilerStart(void);
cudaError_t cudaProfilerStop(void);
CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);

/* A __managed__ variable: no driver call allocates it, and only a memory record tells of it. */
void *sim_managed_variable(const char *name, size_t bytes);

/* One synthetic record, stamped now, for device 0; the arguments are CUPTI's fields. Inside a
 * kernel's body it falls within that kernel. The address may be any memory, such as malloc's. */
void sim_emit(uint32_t counter_kind, const void *address, uint64_t value, uint32_t flags);

/* `count` copies of one 4 KiB page each to the GPU, scattered over the range, as fast as the tool
 * takes them. They reach the ledger as one line with no owner. */
void sim_pump(const void *address, size_t bytes, uint64_t count);

/* The next four are in the driver only, so a program with the static runtime lacks them. */

/* For a kernel's body: spends the time to read what of a range is not on its GPU, since no trap
 * sees such accesses. Fails the test if the GPU could not reach the memory. A kernel that never
 * calls it is charged for 4 bytes a thread of each array that it is passed. */
void sim_use(const void *data, size_t bytes);

/* Stands for mbind, or for a kernel's first touch: new malloc memory lives on that GPU. */
void sim_bind(const void *data, size_t bytes, int device);

/* The sum of all modelled costs so far, which load on the machine does not change. */
uint64_t sim_modelled_time(void);

/* Adds to that sum at once, as if the program had worked that long on other data. */
void sim_pause(uint64_t ns);

/* Names for the ledger. Regions belong to the calling thread, as does the label, which replaces
 * the names of the kernels launched until it is set to NULL. */
void sim_ledger_name(const void *address, const char *name);
void sim_ledger_push(const char *region);
void sim_ledger_pop(void);
void sim_ledger_label(const char *kernel);

#ifdef __cplusplus
}
#endif

#endif
