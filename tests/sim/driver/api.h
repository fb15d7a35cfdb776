/* What the driver's entry points share. */
#ifndef UM_SIM_API_H
#define UM_SIM_API_H

#include "tests/sim/driver/engine.h"
#include "tests/sim/driver/model.h"

/* Fails a call made before cuInit or in a forked child. */
CUresult sim_check_driver(bool is_synchronisation);

/* The calling thread's context, or NULL. A primary context comes back to life after a reset. */
CUcontext sim_context(void);

/* The processor that a location names, or SIM_NOWHERE. */
int sim_processor_at(CUmemLocation location);

/* The GPU on which a stream was created; -1 for a default stream. */
int sim_device_of(CUstream stream);

/* Queues work on a stream for the given call, or adds it to the graph being captured. */
CUresult sim_submit(const struct sim_call *call, CUstream stream, struct sim_work work);

/* Loads the kernel's module if need be. The work borrows the argument. */
CUresult sim_kernel_work(const struct sim_call *call, const CUDA_KERNEL_NODE_PARAMS *launch,
                         struct sim_work *work);

/* Waits for a stream; the default one is that of the call's device. */
CUresult sim_wait(const struct sim_call *call, CUstream stream);

#define SIM_RETURN_ON_ERROR(expression)      \
    do {                                     \
        const CUresult error = (expression); \
        if (error != CUDA_SUCCESS)           \
            return error;                    \
    } while (0)

/* Declares `call` and `params`, which holds the remaining arguments, and raises the callback for
 * entry. The function must then return through sim_call_exit. */
#define SIM_ENTER_AS(callback_id, text, type, symbol, ...)                                    \
    SIM_RETURN_ON_ERROR(sim_check_driver(false));                                             \
    const type params = {__VA_ARGS__};                                                        \
    struct sim_call call = {                                                                  \
        .id = (callback_id),                                                                  \
        .data = {.functionName = (text), .functionParams = &params, .symbolName = (symbol)}}; \
    sim_call_enter(&call, sim_context())

/* The per-thread-stream twin of a call has the same parameters under another id. */
#define SIM_PICK_ID(plain, twin) (sim_settings()->uses_per_thread_streams ? (twin) : (plain))

#define SIM_ENTER(name, ...) \
    SIM_ENTER_AS(CUPTI_DRIVER_TRACE_CBID_##name, #name, name##_params, NULL, __VA_ARGS__)
#define SIM_ENTER_STREAM(name, suffix, ...)                                                  \
    SIM_ENTER_AS(                                                                            \
        SIM_PICK_ID(CUPTI_DRIVER_TRACE_CBID_##name, CUPTI_DRIVER_TRACE_CBID_##name##suffix), \
        #name, name##_params, NULL, __VA_ARGS__)

#endif
