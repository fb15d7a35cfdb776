/* Names the pieces of a memory pool, so that each is a row of its own in umprof's reports.
 *
 * Include this in C or C++, with the CUDA toolkit's headers on the path. Before glibc 2.34, link
 * with -ldl. With no tool attached, a call only tests a pointer. Define NVTX_DISABLE to compile
 * them out. */
#ifndef UMPROF_H
#define UMPROF_H

#include <stddef.h>

/* The piece of `bytes` at `address` is called `name` until umprof_end_range. Call it after the pool
 * has handed the piece out. The name is copied, and pieces with one name and line share a row. */
static inline void umprof_name_range(const void *address, size_t bytes, const char *name);

/* Call it before giving the piece back, once the kernels that use it have finished. */
static inline void umprof_end_range(const void *address);

#if defined(__has_include) && !defined(UMPROF_WITHOUT_NVTX)
#if __has_include(<nvtx3/nvToolsExtMem.h>)
#define UMPROF_ON_NVTX
#endif
#endif

#if defined(NVTX_DISABLE)

static inline void umprof_name_range(const void *address, size_t bytes, const char *name) {
    (void)address;
    (void)bytes;
    (void)name;
}

static inline void umprof_end_range(const void *address) {
    (void)address;
}

#elif defined(UMPROF_ON_NVTX)

#include <nvtx3/nvToolsExtMem.h>

static inline void umprof_name_range(const void *address, size_t bytes, const char *name) {
    const nvtxMemVirtualRangeDesc_t range = {bytes, address};
    const nvtxMemRegionsRegisterBatch_t pieces = {NVTX_EXT_COMPATID_MEM,
                                                  sizeof pieces,
                                                  NVTX_MEM_TYPE_VIRTUAL_ADDRESS,
                                                  NVTX_MEM_HEAP_HANDLE_PROCESS_WIDE,
                                                  1,
                                                  sizeof range,
                                                  &range,
                                                  NULL};
    const nvtxMemRegionNameDesc_t label = {
        NVTX_MEM_REGION_REF_TYPE_POINTER, NVTX_MESSAGE_TYPE_ASCII, {address}, {name}, 0, 0};
    const nvtxMemRegionsNameBatch_t labels = {NVTX_EXT_COMPATID_MEM, sizeof labels, 0, 1,
                                              sizeof label,          &label,        0};
    nvtxMemRegionsRegister(NULL, &pieces);
    nvtxMemRegionsName(NULL, &labels);
}

static inline void umprof_end_range(const void *address) {
    const nvtxMemRegionRef_t piece = {address};
    const nvtxMemRegionsUnregisterBatch_t pieces = {
        NVTX_EXT_COMPATID_MEM, sizeof pieces, NVTX_MEM_REGION_REF_TYPE_POINTER, 1,
        sizeof piece,          &piece};
    nvtxMemRegionsUnregister(NULL, &pieces);
}

#else

/* Older toolkits lack NVTX's memory extension, so these go straight to a preloaded collector. */
#include <dlfcn.h>

static inline void *umprof_find(void **cache, const char *symbol) {
    void *found = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (!found) {
        found = dlsym(NULL, symbol);
        dlerror();
        found = found ? found : (void *)cache;
        __atomic_store_n(cache, found, __ATOMIC_RELAXED);
    }
    return found == (void *)cache ? NULL : found;
}

static inline void umprof_name_range(const void *address, size_t bytes, const char *name) {
    static void *cache;
    void *const found = umprof_find(&cache, "umprof_collector_name_range");
    if (found)
        (__extension__(void (*)(const void *, size_t, const char *)) found)(address, bytes, name);
}

static inline void umprof_end_range(const void *address) {
    static void *cache;
    void *const found = umprof_find(&cache, "umprof_collector_end_range");
    if (found)
        (__extension__(void (*)(const void *)) found)(address);
}

#endif
#endif
