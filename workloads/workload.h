/* Lets one source build with nvcc for a GPU, and with any C++ compiler for the simulated one.
 * CUDA calls are macros, so that reports point at the workload's own lines. */
#ifndef UM_WORKLOAD_H
#define UM_WORKLOAD_H

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

constexpr size_t KiB = 1024, MiB = 1024 * KiB;
constexpr int HOST = cudaCpuDeviceId;
constexpr unsigned THREADS_PER_BLOCK = 256;

inline void require(bool condition, const char *failure) {
    if (condition)
        return;
    std::fprintf(stderr, "workload failed: %s\n", failure);
    std::exit(EXIT_FAILURE);
}

inline void check(cudaError_t result) {
    if (result != cudaSuccess)
        require(false, cudaGetErrorString(result));
}

inline unsigned blocks_for(size_t threads) {
    return static_cast<unsigned>((threads + THREADS_PER_BLOCK - 1) / THREADS_PER_BLOCK);
}

#ifdef __CUDACC__
__device__ inline size_t thread_index() {
    return static_cast<size_t>(blockIdx.x) * blockDim.x + threadIdx.x;
}

#define LAUNCH(kernel, threads, stream, ...)                                        \
    do {                                                                            \
        kernel<<<blocks_for(threads), THREADS_PER_BLOCK, 0, stream>>>(__VA_ARGS__); \
        check(cudaGetLastError());                                                  \
    } while (0)
#define ON_SIMULATOR(statement)
#else
#include "workloads/simulated_launch.h"
#define LAUNCH(kernel, threads, stream, ...) \
    check(cudaLaunchSimulated<kernel>(blocks_for(threads), THREADS_PER_BLOCK, stream, __VA_ARGS__))
#define ON_SIMULATOR(statement) statement
#endif

/* `device` is a GPU's number, or HOST. */
#if CUDART_VERSION >= 13000
inline cudaMemLocation location_of(int device) {
    return {device == HOST ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice,
            device == HOST ? 0 : device};
}

#define PREFETCH(data, bytes, device, stream) \
    check(cudaMemPrefetchAsync(data, bytes, location_of(device), 0, stream))
#define ADVISE(data, bytes, advice, device) \
    check(cudaMemAdvise(data, bytes, advice, location_of(device)))
#else
#define PREFETCH(data, bytes, device, stream) \
    check(cudaMemPrefetchAsync(data, bytes, device, stream))
#define ADVISE(data, bytes, advice, device) check(cudaMemAdvise(data, bytes, advice, device))
#endif

inline void name_array(const void *data, const char *name) {
    nvtxResourceAttributes_t resource = {};
    resource.version = NVTX_VERSION;
    resource.size = NVTX_RESOURCE_ATTRIB_STRUCT_SIZE;
    resource.identifierType = NVTX_RESOURCE_TYPE_GENERIC_POINTER;
    resource.identifier.pValue = data;
    resource.messageType = NVTX_MESSAGE_TYPE_ASCII;
    resource.message.ascii = name;
    nvtxDomainResourceCreate(nullptr, &resource);
    ON_SIMULATOR(sim_ledger_name(data, name));
}

/* Declares a managed array and gives it its variable's name in reports. */
#define MANAGED_ARRAY(type, name, bytes)                           \
    type *name = nullptr; /* NOLINT(bugprone-macro-parentheses) */ \
    check(cudaMallocManaged(&(name), bytes));                      \
    name_array(name, #name)

/* An NVTX range that lasts as long as its scope. */
struct Region {
    explicit Region(const char *name) {
        nvtxRangePushA(name);
        ON_SIMULATOR(sim_ledger_push(name));
    }
    ~Region() {
        nvtxRangePop();
        ON_SIMULATOR(sim_ledger_pop());
    }
    Region(const Region &) = delete;
    Region &operator=(const Region &) = delete;
};

/* The command line: --fixed, and at most one flag of the workload's own. */
struct Options {
    bool is_fixed = false;
    bool has_own_flag = false;

    Options(int argc, char **argv, const char *own_flag = "") {
        for (int i = 1; i < argc; i++) {
            if (std::strcmp(argv[i], "--fixed") == 0) {
                is_fixed = true;
            } else if (*own_flag && std::strcmp(argv[i], own_flag) == 0) {
                has_own_flag = true;
            } else {
                std::fprintf(stderr, "%s: unknown option %s; it takes --fixed %s\n", argv[0],
                             argv[i], own_flag);
                std::exit(2);
            }
        }
    }
};

/* Whether the CPU can use GPU memory in place, as on Grace Hopper. */
inline bool is_coherent_gpu() {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, cudaDevAttrPageableMemoryAccessUsesHostPageTables, 0));
    return value != 0;
}

/* Reads one result without moving its page to the host. */
template <class T> T peek(const T *element) {
    T value;
    check(cudaMemcpy(&value, element, sizeof value, cudaMemcpyDefault));
    return value;
}

#endif
