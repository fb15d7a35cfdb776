/* The exits of the calls that launch a kernel or a copy. Arguments are scanned only at the exit,
 * when the driver has accepted them and we have seen any module that it loaded lazily. */
#include "lib/record/small_blocks.h"
#include "lib/sources/cupti/graphs.h"

static struct um_scan_subject subject_of(const struct um_driver_call *call) {
    return (struct um_scan_subject){*call->data->correlationData, 0, call->data->correlationId};
}

static void scan(const struct um_driver_call *call, CUfunction function, void **values,
                 void **extra) {
    if (!um_call_has_succeeded(call))
        return;
    const struct um_signature *const signature =
        um_scan_signature(call->thread, function, call->data->symbolName);
    struct um_kernel_arguments arguments;
    um_kernel_arguments_locate(&arguments, signature, values, extra);
    if (!um_graphs_capture(call->thread, signature, &arguments) && um_launch_was_logged(call))
        um_scan_and_log(call->thread, subject_of(call), &arguments);
    if (um_small_blocks_want_launch())
        um_scan_each_word(&arguments, um_small_blocks_see_word);
}

void um_on_kernel(const struct um_driver_call *call) {
    const cuLaunchKernel_params *const params = call->params;
    scan(call, params->f, params->kernelParams, params->extra);
}

void um_on_kernel_with_config(const struct um_driver_call *call) {
    const cuLaunchKernelEx_params *const params = call->params;
    scan(call, params->f, params->kernelParams, params->extra);
}

void um_on_cooperative_kernel(const struct um_driver_call *call) {
    const cuLaunchCooperativeKernel_params *const params = call->params;
    scan(call, params->f, params->kernelParams, NULL);
}

/* The kernels on all devices have one correlation id, so each counts as passed the arrays of
 * all. */
void um_on_kernel_on_devices(const struct um_driver_call *call) {
    const cuLaunchCooperativeKernelMultiDevice_params *const params = call->params;
    if (!um_call_has_succeeded(call) || !um_launch_was_logged(call))
        return;
    struct um_array_set set = um_scan_begin(call->thread);
    for (unsigned i = 0; i < params->numDevices; i++) {
        const CUDA_LAUNCH_PARAMS *const part = &params->launchParamsList[i];
        struct um_kernel_arguments arguments;
        um_kernel_arguments_locate(&arguments,
                                   um_signature_of(part->function, call->data->symbolName),
                                   part->kernelParams, NULL);
        um_scan_add(&set, &arguments);
    }
    um_scan_log(call->thread, subject_of(call), &set);
}

/* CUPTI's record of a copy has no addresses. All these calls begin with the destination and source
 * pointers, so those are scanned as if they were a kernel's arguments. */
void um_on_copy(const struct um_driver_call *call) {
    const struct um_kernel_arguments ends = {UM_SCANNED,    1,   &(struct um_parameter){0, 2},
                                             &call->params, {0}, NULL};
    if (um_call_has_succeeded(call) && um_launch_was_logged(call))
        um_scan_and_log(call->thread, subject_of(call), &ends);
}

void um_on_asynchronous_copy(const struct um_driver_call *call) {
    um_on_possible_functor_copy(call);
    um_on_copy(call);
}
