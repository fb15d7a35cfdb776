/* What newer CUDA releases added, so that a build against 12.1's headers serves them too. */
#ifndef UM_CUPTI_CUDA_ABI_H
#define UM_CUPTI_CUDA_ABI_H

#include <cupti.h>
#include <stddef.h>

#define UM_CALLS_OF_13_0(C)                        \
    C(cuGraphAddNode, 712)                         \
    C(cuGraphNodeSetParams, 713)                   \
    C(cuGraphExecNodeSetParams, 714)               \
    C(cuMemAdvise_v2, 715)                         \
    C(cuMemPrefetchAsync_v2, 716)                  \
    C(cuMemPrefetchAsync_v2_ptsz, 717)             \
    C(cuGraphAddNode_v2, 723)                      \
    C(cuMemcpyBatchAsync, 776)                     \
    C(cuMemcpyBatchAsync_ptsz, 777)                \
    C(cuMemcpy3DBatchAsync, 778)                   \
    C(cuMemcpy3DBatchAsync_ptsz, 779)              \
    C(cuMemPrefetchBatchAsync, 784)                \
    C(cuMemPrefetchBatchAsync_ptsz, 785)           \
    C(cuMemDiscardBatchAsync, 789)                 \
    C(cuMemDiscardBatchAsync_ptsz, 790)            \
    C(cuMemDiscardAndPrefetchBatchAsync, 791)      \
    C(cuMemDiscardAndPrefetchBatchAsync_ptsz, 792) \
    C(cuMemcpyBatchAsync_v2, 796)                  \
    C(cuMemcpyBatchAsync_v2_ptsz, 797)             \
    C(cuMemcpy3DBatchAsync_v2, 798)                \
    C(cuMemcpy3DBatchAsync_v2_ptsz, 799)           \
    C(cuCtxSynchronize_v2, 800)                    \
    C(cuMemGetDefaultMemPool, 801)                 \
    C(cuMemGetMemPool, 802)

#define UM_CALLS_OF_13_1(C)                  \
    C(cuMemcpyWithAttributesAsync, 837)      \
    C(cuMemcpyWithAttributesAsync_ptsz, 838) \
    C(cuMemcpy3DWithAttributesAsync, 839)    \
    C(cuMemcpy3DWithAttributesAsync_ptsz, 840)

#define UM_DECLARE_CALL(name, number) UM_CBID_##name = (number),
enum { UM_CALLS_OF_13_0(UM_DECLARE_CALL) UM_CALLS_OF_13_1(UM_DECLARE_CALL) UM_CBID_END };

enum {
    UM_DOMAIN_STATE = 6,
    UM_STATE_FATAL_ERROR = 1,
    UM_STATE_ERROR = 2,
    UM_STATE_WARNING = 3,
    UM_DEVICE_ATTRIBUTE_NUMA_CONFIG = 130,
    UM_DEVICE_ATTRIBUTE_NUMA_ID = 131,
    UM_LOCATION_PART_OF_DEVICE = 6,
    UM_ATTRIBUTE_PER_THREAD_BUFFERS = 9,
    UM_ALLOCATION_TYPE_MANAGED = 2,
    UM_ERROR_MIG = 43,
    UM_ERROR_SLI = 44,
    UM_ERROR_WSL = 45,
    UM_CUPTI_WITH_NUMA = 22,
    UM_CUPTI_WITH_PROCESSORS = 26,
    UM_CUPTI_WITH_SAFE_THREAD_BUFFERS = 26, /* in older versions, flushing them has a race */
};

/* Folds CUPTI's 64-bit node id, which has the graph's id above the node's index, into 32 bits. The
 * nodes of one graph stay distinct, and those of its child graphs land far from them. */
static inline uint32_t um_node_number(uint64_t id) {
    return (uint32_t)id + (uint32_t)(id >> 32) * 0x9e3779b9U;
}

struct um_state_data {
    CUptiResult result;
    const char *message;
};

struct um_device_record {
    CUpti_ActivityDevice4 base;
    uint32_t isNumaNode, numaId; /* from UM_CUPTI_WITH_NUMA on */
};

struct um_cupti_counter_record {
    CUpti_ActivityUnifiedMemoryCounter2 base;
    uint64_t processors[5]; /* from UM_CUPTI_WITH_PROCESSORS on */
};

/* The parameter structs keep the headers' field names. */
struct um_advise_v2_params {
    CUdeviceptr devPtr;
    size_t count;
    CUmem_advise advice;
    CUmemLocation location;
};

struct um_prefetch_v2_params {
    CUdeviceptr devPtr;
    size_t count;
    CUmemLocation location;
    unsigned flags;
    CUstream hStream;
};

struct um_prefetch_batch_params {
    const CUdeviceptr *dptrs;
    const size_t *sizes;
    size_t count;
    const CUmemLocation *prefetchLocs;
    const size_t *prefetchLocIdxs;
    size_t numPrefetchLocs;
    unsigned long long flags;
    CUstream hStream;
};

struct um_discard_batch_params {
    const CUdeviceptr *dptrs;
    const size_t *sizes;
    size_t count;
    unsigned long long flags;
    CUstream hStream;
};

struct um_synchronize_v2_params {
    CUcontext ctx;
};

struct um_get_pool_params {
    const CUmemoryPool *pool;
    const CUmemLocation *location;
    CUmemAllocationType type;
};

struct um_node_params {
    CUgraphNodeType type;
    int reserved0[3];
    CUDA_KERNEL_NODE_PARAMS_v2 kernel;
};

struct um_add_node_params {
    const CUgraphNode *phGraphNode;
    CUgraph hGraph;
    const CUgraphNode *dependencies;
    size_t numDependencies;
    const struct um_node_params *nodeParams;
};

struct um_add_node_v2_params {
    const CUgraphNode *phGraphNode;
    CUgraph hGraph;
    const CUgraphNode *dependencies;
    const void *dependencyData;
    size_t numDependencies;
    const struct um_node_params *nodeParams;
};

struct um_set_node_params {
    CUgraphNode hNode;
    const struct um_node_params *nodeParams;
};

struct um_set_executable_node_params {
    CUgraphExec hGraphExec;
    CUgraphNode hNode;
    const struct um_node_params *nodeParams;
};

/* Of these copies we need only the stream, which follows this many 8-byte parameters. */
#define UM_COPIES_OF_13_0(C)    \
    C(cuMemcpyBatchAsync, 8)    \
    C(cuMemcpy3DBatchAsync, 4)  \
    C(cuMemcpyBatchAsync_v2, 7) \
    C(cuMemcpy3DBatchAsync_v2, 3)
#define UM_COPIES_OF_13_1(C) C(cuMemcpyWithAttributesAsync, 4) C(cuMemcpy3DWithAttributesAsync, 2)

#if CUDA_VERSION >= 13000
#define UM_CHECK_CALL(name, number) \
    _Static_assert(CUPTI_DRIVER_TRACE_CBID_##name == (number), #name);
UM_CALLS_OF_13_0(UM_CHECK_CALL)
#define UM_CHECK_COPY(name, words) \
    _Static_assert(offsetof(name##_params, hStream) == 8 * (words), #name);
UM_COPIES_OF_13_0(UM_CHECK_COPY)
#define UM_CHECK_FIELD(ours, theirs, field) \
    _Static_assert(offsetof(struct ours, field) == offsetof(theirs, field), #theirs)
UM_CHECK_FIELD(um_device_record, CUpti_ActivityDevice5, numaId);
UM_CHECK_FIELD(um_cupti_counter_record, CUpti_ActivityUnifiedMemoryCounter3, processors);
UM_CHECK_FIELD(um_advise_v2_params, cuMemAdvise_v2_params, location);
UM_CHECK_FIELD(um_prefetch_v2_params, cuMemPrefetchAsync_v2_params, location);
UM_CHECK_FIELD(um_prefetch_v2_params, cuMemPrefetchAsync_v2_params, hStream);
UM_CHECK_FIELD(um_prefetch_batch_params, cuMemPrefetchBatchAsync_params, prefetchLocIdxs);
UM_CHECK_FIELD(um_prefetch_batch_params, cuMemPrefetchBatchAsync_params, hStream);
UM_CHECK_FIELD(um_prefetch_batch_params, cuMemDiscardAndPrefetchBatchAsync_params, hStream);
UM_CHECK_FIELD(um_discard_batch_params, cuMemDiscardBatchAsync_params, hStream);
UM_CHECK_FIELD(um_synchronize_v2_params, cuCtxSynchronize_v2_params, ctx);
UM_CHECK_FIELD(um_get_pool_params, cuMemGetMemPool_params, type);
UM_CHECK_FIELD(um_get_pool_params, cuMemGetDefaultMemPool_params, type);
UM_CHECK_FIELD(um_node_params, CUgraphNodeParams, kernel.kernelParams);
UM_CHECK_FIELD(um_node_params, CUgraphNodeParams, kernel.kern);
UM_CHECK_FIELD(um_add_node_params, cuGraphAddNode_params, nodeParams);
UM_CHECK_FIELD(um_add_node_v2_params, cuGraphAddNode_v2_params, nodeParams);
UM_CHECK_FIELD(um_set_node_params, cuGraphNodeSetParams_params, nodeParams);
UM_CHECK_FIELD(um_set_executable_node_params, cuGraphExecNodeSetParams_params, nodeParams);
#define UM_CHECK_VALUE(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #theirs)
UM_CHECK_VALUE(offsetof(struct um_state_data, message),
               offsetof(CUpti_StateData, notification.message));
UM_CHECK_VALUE(UM_ERROR_MIG, CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED);
UM_CHECK_VALUE(UM_ERROR_SLI, CUPTI_ERROR_SLI_DEVICE_NOT_SUPPORTED);
UM_CHECK_VALUE(UM_ERROR_WSL, CUPTI_ERROR_WSL_DEVICE_NOT_SUPPORTED);
UM_CHECK_VALUE(UM_DOMAIN_STATE, CUPTI_CB_DOMAIN_STATE);
UM_CHECK_VALUE(UM_STATE_FATAL_ERROR, CUPTI_CBID_STATE_FATAL_ERROR);
UM_CHECK_VALUE(UM_ATTRIBUTE_PER_THREAD_BUFFERS, CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER);
UM_CHECK_VALUE(UM_ALLOCATION_TYPE_MANAGED, CU_MEM_ALLOCATION_TYPE_MANAGED);
UM_CHECK_VALUE(UM_STATE_ERROR, CUPTI_CBID_STATE_ERROR);
UM_CHECK_VALUE(UM_STATE_WARNING, CUPTI_CBID_STATE_WARNING);
UM_CHECK_VALUE(UM_DEVICE_ATTRIBUTE_NUMA_CONFIG, CU_DEVICE_ATTRIBUTE_NUMA_CONFIG);
UM_CHECK_VALUE(UM_DEVICE_ATTRIBUTE_NUMA_ID, CU_DEVICE_ATTRIBUTE_NUMA_ID);
#endif

#if CUDA_VERSION >= 13010
UM_CALLS_OF_13_1(UM_CHECK_CALL)
#endif

#if CUDA_VERSION >= 13050
UM_COPIES_OF_13_1(UM_CHECK_COPY)
UM_CHECK_VALUE(UM_LOCATION_PART_OF_DEVICE, CU_MEM_LOCATION_TYPE_DEVICE_LOCALITY_DOMAIN);
UM_CHECK_VALUE(offsetof(CUmemLocation, id), offsetof(CUmemLocation, localized.deviceId));
#endif

#endif
