#include "lib/sources/cupti/calls.h"

#include "lib/base/clock.h"
#include "lib/record/window.h"
#include "lib/sources/cupti/counters.h"
#include "lib/sources/cupti/device_memory.h"
#include "lib/sources/cupti/graphs.h"
#include "lib/sources/cupti/records.h"
#include "lib/sources/cupti/window_work.h"
#include "lib/stacks/stacks.h"

struct handling {
    um_call_handler *at_entry, *at_exit;
    uint8_t stream_end; /* the offset just past the stream parameter; 0 for none */
    bool is_per_thread;
    bool starts_several; /* operations, under one correlation id */
    bool needs_counters;
    bool destroys_context;
    bool only_waits; /* not logged, but other sources are told when it returns */
};

static void (*flush_records)(void);

static void stamp(const struct um_driver_call *call) {
    *call->data->correlationData = um_now();
}

static void launch_on(const struct um_driver_call *call, CUstream stream) {
    struct um_thread *const thread = call->thread;
    um_records_expect_one();
    um_graphs_begin_launch();
    *call->data->correlationData = 0;
    if (um_window_is_resting())
        return;
    um_window_work_add(call, um_queue_of(call, stream),
                       call->starts_several ? UM_SEVERAL_RECORDS : UM_ONE_RECORD);
    const uint32_t stack = um_options.no_launch_stacks ? 0 : um_stack_here(thread);
    stamp(call);
    UM_EMIT(thread, *call->data->correlationData, LAUNCH, launch, .thread = thread->id,
            .correlation = call->data->correlationId, .stack = stack,
            .queue = um_queue_of(call, stream));
}

static void launch(const struct um_driver_call *call) {
    launch_on(call, call->stream);
}

static void launch_with_config(const struct um_driver_call *call) {
    const cuLaunchKernelEx_params *const params = call->params;
    launch_on(call, params->config ? params->config->hStream : NULL);
}

/* One event, as all its kernels have one correlation id. No default stream is allowed here. */
static void launch_on_devices(const struct um_driver_call *call) {
    const cuLaunchCooperativeKernelMultiDevice_params *const params = call->params;
    const CUDA_LAUNCH_PARAMS *const first = params->numDevices ? params->launchParamsList : NULL;
    launch_on(call, first ? first->hStream : NULL);
}

static void start_profiler(const struct um_driver_call *call) {
    um_window_switch_profiler(call->thread, true);
}

static void stop_profiler(const struct um_driver_call *call) {
    um_window_switch_profiler(call->thread, false);
}

/* clang-format off */
#define ID(name) CUPTI_DRIVER_TRACE_CBID_##name
#define STREAM_IN(params) .stream_end = (offsetof(params, hStream) + sizeof(CUstream))

/* Declares a call and its variant for per-thread default streams. Each macro pastes the name
 * itself, since passing it on would expand the names that cuda.h defines as their later
 * versions. */
#define TWINS(id, twin, ...) [id] = {__VA_ARGS__}, [twin] = {__VA_ARGS__, .is_per_thread = true}
#define STREAMED(name, ...) \
    TWINS(CUPTI_DRIVER_TRACE_CBID_##name, ID(name##_ptsz), STREAM_IN(name##_params), __VA_ARGS__)
#define NEWER(name, ...) TWINS(UM_CBID_##name, UM_CBID_##name##_ptsz, __VA_ARGS__)

#define BLOCKING_LAUNCH(name) \
    TWINS(CUPTI_DRIVER_TRACE_CBID_##name, ID(name##_ptds), .at_entry = launch)
#define BLOCKING_COPY(name) \
    TWINS(CUPTI_DRIVER_TRACE_CBID_##name, ID(name##_ptds), .at_entry = launch, .at_exit = um_on_copy)
#define LAUNCH(name)                                                                 \
    TWINS(CUPTI_DRIVER_TRACE_CBID_##name, ID(name##_ptsz), STREAM_IN(name##_params), \
          .at_entry = launch)
#define LAUNCH_THEN(name, handler)                                                   \
    TWINS(CUPTI_DRIVER_TRACE_CBID_##name, ID(name##_ptsz), STREAM_IN(name##_params), \
          .at_entry = launch, .at_exit = (handler))
#define NEWER_COPY(name, words) \
    TWINS(UM_CBID_##name, UM_CBID_##name##_ptsz, .at_entry = launch, .starts_several = true, \
          .stream_end = 8 * (words) + 8),
#define STAMPED(handler) .at_entry = stamp, .at_exit = (handler)
#define FREE .at_entry = um_on_free_entry, .at_exit = um_on_free_exit
#define INSTANTIATE .at_entry = um_on_graph_instantiate_entry, .at_exit = um_on_graph_instantiate_exit
#define WAIT(handler) .at_entry = um_on_synchronize_entry, .at_exit = (handler)

static const struct handling handlings[UM_CBID_END] = {
    [ID(cuMemAllocManaged)] = {STAMPED(um_on_allocate_exit), .needs_counters = true},
    [ID(cuMemFree_v2)] = {FREE},

    [ID(cuMemAllocHost_v2)] = {STAMPED(um_on_host_allocate)},
    [ID(cuMemHostAlloc)] = {STAMPED(um_on_host_allocate)},
    [ID(cuMemHostRegister)] = {STAMPED(um_on_host_register)},
    [ID(cuMemHostRegister_v2)] = {STAMPED(um_on_host_register)},
    [ID(cuMemFreeHost)] = {FREE},
    [ID(cuMemHostUnregister)] = {FREE},

    [ID(cuMemAlloc_v2)] = {.at_exit = um_on_device_allocate},
    [ID(cuMemAllocPitch_v2)] = {.at_exit = um_on_device_allocate_pitch},
    STREAMED(cuMemAllocAsync, .at_exit = um_on_device_allocate_async),
    [ID(cuMemCreate)] = {.at_exit = um_on_handle_create},
    [ID(cuMemRelease)] = {.at_entry = um_on_handle_release_entry,
                          .at_exit = um_on_handle_release_exit},

    [ID(cuMemPoolCreate)] = {.at_exit = um_on_pool_create},
    [ID(cuMemPoolDestroy)] = {.at_entry = um_on_pool_destroy},
    [UM_CBID_cuMemGetDefaultMemPool] = {.at_exit = um_on_pool_get},
    [UM_CBID_cuMemGetMemPool] = {.at_exit = um_on_pool_get},
    STREAMED(cuMemAllocFromPoolAsync, .at_entry = um_on_pool_allocate_entry,
             .at_exit = um_on_pool_allocate_exit, .needs_counters = true),
    STREAMED(cuMemFreeAsync, .at_entry = um_on_free_entry, .at_exit = um_on_free_async_exit),
    [ID(cuStreamCreate)] = {.at_exit = um_on_stream_create},
    [ID(cuStreamCreateWithPriority)] = {.at_exit = um_on_stream_create},
    [ID(cuStreamDestroy_v2)] = {STREAM_IN(cuStreamDestroy_v2_params),
                                .at_entry = um_on_stream_destroy},
    STREAMED(cuStreamSynchronize, WAIT(um_on_stream_synchronize)),
    [ID(cuCtxSynchronize)] = {WAIT(um_on_context_synchronize)},
    [UM_CBID_cuCtxSynchronize_v2] = {WAIT(um_on_context_synchronize_v2)},
    [ID(cuEventSynchronize)] = {.only_waits = true},

    STREAMED(cuMemPrefetchAsync, STAMPED(um_on_prefetch)),
    STREAMED(cuStreamAttachMemAsync, STAMPED(um_on_attach)),
    [ID(cuMemAdvise)] = {STAMPED(um_on_advise)},
    [UM_CBID_cuMemAdvise_v2] = {STAMPED(um_on_advise_v2)},
    NEWER(cuMemPrefetchAsync_v2, STAMPED(um_on_prefetch_v2),
          STREAM_IN(struct um_prefetch_v2_params)),
    NEWER(cuMemPrefetchBatchAsync, STAMPED(um_on_prefetch_batch),
          STREAM_IN(struct um_prefetch_batch_params)),
    NEWER(cuMemDiscardBatchAsync, STAMPED(um_on_discard_batch),
          STREAM_IN(struct um_discard_batch_params)),
    NEWER(cuMemDiscardAndPrefetchBatchAsync, STAMPED(um_on_discard_and_prefetch_batch),
          STREAM_IN(struct um_prefetch_batch_params)),

    LAUNCH_THEN(cuLaunchKernel, um_on_kernel),
    LAUNCH_THEN(cuLaunchCooperativeKernel, um_on_cooperative_kernel),
    STREAMED(cuGraphLaunch, .at_entry = launch, .at_exit = um_on_graph_launch,
             .starts_several = true),
    TWINS(ID(cuLaunchKernelEx), ID(cuLaunchKernelEx_ptsz), .at_entry = launch_with_config,
          .at_exit = um_on_kernel_with_config),
    [ID(cuLaunchCooperativeKernelMultiDevice)] = {.at_entry = launch_on_devices,
                                                  .at_exit = um_on_kernel_on_devices,
                                                  .starts_several = true},

    [ID(cuModuleGetFunction)] = {.at_exit = um_on_get_function},
    [ID(cuLibraryGetKernel)] = {.at_exit = um_on_get_function},
    [ID(cuKernelGetFunction)] = {.at_exit = um_on_get_function_of_kernel},
    [ID(cuLibraryUnload)] = {.at_entry = um_on_library_unload},

    [ID(cuGraphAddKernelNode)] = {.at_exit = um_on_add_kernel_node_v1},
    [ID(cuGraphAddKernelNode_v2)] = {.at_exit = um_on_add_kernel_node},
    [UM_CBID_cuGraphAddNode] = {.at_exit = um_on_add_node_v1},
    [UM_CBID_cuGraphAddNode_v2] = {.at_exit = um_on_add_node},
    [ID(cuGraphKernelNodeSetParams)] = {.at_exit = um_on_set_kernel_node_v1},
    [ID(cuGraphKernelNodeSetParams_v2)] = {.at_exit = um_on_set_kernel_node},
    [UM_CBID_cuGraphNodeSetParams] = {.at_exit = um_on_set_node},
    [ID(cuGraphInstantiate)] = {INSTANTIATE},
    [ID(cuGraphInstantiate_v2)] = {INSTANTIATE},
    [ID(cuGraphInstantiateWithFlags)] = {INSTANTIATE},
    TWINS(ID(cuGraphInstantiateWithParams), ID(cuGraphInstantiateWithParams_ptsz), INSTANTIATE),
    [ID(cuGraphExecKernelNodeSetParams)] = {.at_exit = um_on_set_executable_kernel_v1},
    [ID(cuGraphExecKernelNodeSetParams_v2)] = {.at_exit = um_on_set_executable_kernel},
    [UM_CBID_cuGraphExecNodeSetParams] = {.at_exit = um_on_set_executable_node},
    [ID(cuGraphExecChildGraphNodeSetParams)] = {.at_exit = um_on_set_executable_child},
    [ID(cuGraphExecUpdate)] = {.at_exit = um_on_executable_update},
    [ID(cuGraphExecUpdate_v2)] = {.at_exit = um_on_executable_update},
    [ID(cuGraphExecDestroy)] = {.at_entry = um_on_executable_destroy},

    BLOCKING_LAUNCH(cuMemsetD8_v2), BLOCKING_LAUNCH(cuMemsetD2D8_v2),
    BLOCKING_LAUNCH(cuMemsetD16_v2), BLOCKING_LAUNCH(cuMemsetD2D16_v2),
    BLOCKING_LAUNCH(cuMemsetD32_v2), BLOCKING_LAUNCH(cuMemsetD2D32_v2),
    LAUNCH(cuMemsetD8Async), LAUNCH(cuMemsetD2D8Async),
    LAUNCH(cuMemsetD16Async), LAUNCH(cuMemsetD2D16Async),
    LAUNCH(cuMemsetD32Async), LAUNCH(cuMemsetD2D32Async),

    BLOCKING_COPY(cuMemcpy), LAUNCH_THEN(cuMemcpyAsync, um_on_asynchronous_copy),
    BLOCKING_COPY(cuMemcpyHtoD_v2), LAUNCH_THEN(cuMemcpyHtoDAsync_v2, um_on_asynchronous_copy),
    BLOCKING_COPY(cuMemcpyDtoH_v2), LAUNCH_THEN(cuMemcpyDtoHAsync_v2, um_on_copy),
    BLOCKING_LAUNCH(cuMemcpyDtoD_v2), LAUNCH(cuMemcpyDtoDAsync_v2),
    BLOCKING_LAUNCH(cuMemcpyHtoA_v2), LAUNCH(cuMemcpyHtoAAsync_v2),
    BLOCKING_LAUNCH(cuMemcpyAtoH_v2), LAUNCH(cuMemcpyAtoHAsync_v2),
    BLOCKING_LAUNCH(cuMemcpy2D_v2), LAUNCH(cuMemcpy2DAsync_v2),
    BLOCKING_LAUNCH(cuMemcpy3D_v2), LAUNCH(cuMemcpy3DAsync_v2),
    BLOCKING_LAUNCH(cuMemcpyPeer), LAUNCH(cuMemcpyPeerAsync),
    BLOCKING_LAUNCH(cuMemcpy3DPeer), LAUNCH(cuMemcpy3DPeerAsync),
    BLOCKING_LAUNCH(cuMemcpyDtoA_v2), BLOCKING_LAUNCH(cuMemcpyAtoD_v2),
    BLOCKING_LAUNCH(cuMemcpyAtoA_v2), BLOCKING_LAUNCH(cuMemcpy2DUnaligned_v2),
    UM_COPIES_OF_13_0(NEWER_COPY) UM_COPIES_OF_13_1(NEWER_COPY)

    [ID(cuProfilerStart)] = {.at_entry = start_profiler},
    [ID(cuProfilerStop)] = {.at_entry = stop_profiler},

    [ID(cuCtxDestroy_v2)] = {.destroys_context = true},
    [ID(cuDevicePrimaryCtxRelease)] = {.destroys_context = true},
    [ID(cuDevicePrimaryCtxRelease_v2)] = {.destroys_context = true},
    [ID(cuDevicePrimaryCtxReset)] = {.destroys_context = true},
    [ID(cuDevicePrimaryCtxReset_v2)] = {.destroys_context = true},
};
/* clang-format on */

/* An older CUPTI refuses the newer calls, which its driver does not have. */
bool um_calls_enable(CUpti_SubscriberHandle subscriber, void (*flush)(void)) {
    flush_records = flush;
    bool sees_allocations = false;
    for (CUpti_CallbackId id = 0; id < UM_CBID_END; id++) {
        const struct handling *const handling = &handlings[id];
        if (!handling->at_entry && !handling->at_exit && !handling->destroys_context &&
            !handling->only_waits)
            continue;
        const CUptiResult result =
            um_cupti.EnableCallback(true, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
        sees_allocations |= id == ID(cuMemAllocManaged) && result == CUPTI_SUCCESS;
    }
    return sees_allocations;
}

/* These call CUPTI, which may call back, so they run outside um_enter. */
static void prepare(const struct handling *handling, const CUpti_CallbackData *data) {
    if (data->correlationId == 0) {
        const struct um_host_state host = um_host_save();
        um_records_enable_correlation();
        um_host_restore(host);
    }
    if (handling->needs_counters)
        um_counters_on_allocation(data->context);
    if (handling->destroys_context) {
        const struct um_host_state host = um_host_save();
        flush_records();
        um_host_restore(host);
    }
}

static void run_handler(um_call_handler *handler, const struct handling *handling,
                        const CUpti_CallbackData *data) {
    struct um_thread *const thread = handler ? um_enter() : NULL;
    if (!thread)
        return;
    struct um_driver_call call = {thread,
                                  data,
                                  data->functionParams,
                                  NULL,
                                  handling->is_per_thread,
                                  handling->starts_several};
    if (handling->stream_end)
        call.stream = ((const CUstream *)((const char *)call.params + handling->stream_end))[-1];
    handler(&call);
    um_leave(thread);
}

void um_calls_handle(CUpti_CallbackId id, const CUpti_CallbackData *data) {
    if (id >= UM_CBID_END)
        return;
    const struct handling *const handling = &handlings[id];
    if (data->callbackSite == CUPTI_API_ENTER) {
        prepare(handling, data);
        run_handler(handling->at_entry, handling, data);
    } else {
        run_handler(handling->at_exit, handling, data);
        um_listener.after_call();
    }
}
