/* The runtime loads the driver itself, as the real one does, so no link-time wrapper sees it. */
#ifndef UM_SIM_RUNTIME_H
#define UM_SIM_RUNTIME_H

#include "tests/sim/sim.h"

#include <cuda.h>
#include <stdbool.h>

/* Named like the hidden functions of NVIDIA's static runtime. */
void *libcudart_static_lookup(void *_Atomic *cache, const char *name);
cudaError_t libcudart_static_start(void);
cudaError_t libcudart_static_finish(CUresult result);
bool libcudart_static_is_cuda_12(void);

#define RUNTIME_TEXT(name) #name

/* The driver's function of this name, after the header has added its version suffix. */
#define DRIVER(name)                                                              \
    __extension__({                                                               \
        static void *_Atomic cache;                                               \
        (__typeof__(&(name)))libcudart_static_lookup(&cache, RUNTIME_TEXT(name)); \
    })

/* Makes sure that there is a context, calls the driver, and returns its result. */
#define FORWARD(name, ...)                                                         \
    do {                                                                           \
        const cudaError_t error = libcudart_static_start();                        \
        return error ? error : libcudart_static_finish(DRIVER(name)(__VA_ARGS__)); \
    } while (0)

#endif
