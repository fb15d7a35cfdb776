/* These do nothing but raise their callbacks, as without a profiler. */
#include "tests/sim/driver/api.h"
#include "tests/sim/sim.h"

static CUresult call_without_parameters(CUpti_CallbackId id, const char *name) {
    SIM_RETURN_ON_ERROR(sim_check_driver(false));
    struct sim_call call = {.id = id, .data = {.functionName = name}};
    sim_call_enter(&call, sim_context());
    return sim_call_exit(&call, sim_context() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT);
}

CUresult cuProfilerStart(void) {
    return call_without_parameters(SIM_CALLBACK_ID(cuProfilerStart), "cuProfilerStart");
}

CUresult cuProfilerStop(void) {
    return call_without_parameters(SIM_CALLBACK_ID(cuProfilerStop), "cuProfilerStop");
}
