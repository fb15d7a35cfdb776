/* What the handlers of driver calls have in common. */
#ifndef UM_CUPTI_DRIVER_CALL_H
#define UM_CUPTI_DRIVER_CALL_H

#include "lib/record/thread.h"
#include "lib/sources/cupti/cuda_abi.h"

struct um_driver_call {
    struct um_thread *thread;
    const CUpti_CallbackData *data;
    const void *params;
    CUstream stream;     /* NULL where the call has none */
    bool is_per_thread;  /* whether NULL means this thread's default stream */
    bool starts_several; /* whether it starts several GPU operations */
};

typedef void um_call_handler(const struct um_driver_call *call);

static inline bool um_call_has_succeeded(const struct um_driver_call *call) {
    const CUresult *const result = call->data->functionReturnValue;
    return result && *result == CUDA_SUCCESS;
}

/* A number that identifies the stream. Default streams have the same handle in every context and
 * thread, so their numbers are made from those. */
static inline uint64_t um_queue_of(const struct um_driver_call *call, CUstream stream) {
    const uint64_t context = (uint64_t)call->data->context;
    if (stream == CU_STREAM_PER_THREAD || (!stream && call->is_per_thread))
        return context ^ (uint64_t)call->thread->id << 1 ^ 1;
    return stream && stream != CU_STREAM_LEGACY ? (uint64_t)stream : context;
}

/* In memory.c. An entry handler leaves in correlationData what the matching exit handler needs. */
um_call_handler um_on_allocate_exit;
um_call_handler um_on_pool_allocate_entry, um_on_pool_allocate_exit;
um_call_handler um_on_free_entry, um_on_free_exit, um_on_free_async_exit;
um_call_handler um_on_pool_create, um_on_pool_get, um_on_pool_destroy;
um_call_handler um_on_stream_create, um_on_stream_destroy;
um_call_handler um_on_synchronize_entry, um_on_stream_synchronize;
um_call_handler um_on_context_synchronize, um_on_context_synchronize_v2;

/* At the exit of a launch: whether it was logged, which it is not while a window rests. */
static inline bool um_launch_was_logged(const struct um_driver_call *call) {
    return *call->data->correlationData != 0;
}

/* pinned.c and kernel_calls.c. They run at exit, and find the time of entry in correlationData. */
um_call_handler um_on_host_allocate, um_on_host_register;
um_call_handler um_on_kernel, um_on_kernel_with_config, um_on_cooperative_kernel;
um_call_handler um_on_kernel_on_devices, um_on_copy, um_on_asynchronous_copy;

/* hints.c. They run at exit, and find the time of entry in correlationData. */
um_call_handler um_on_prefetch, um_on_prefetch_v2, um_on_advise, um_on_advise_v2, um_on_attach;
um_call_handler um_on_prefetch_batch, um_on_discard_batch, um_on_discard_and_prefetch_batch;

#endif
