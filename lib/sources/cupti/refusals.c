#include "lib/sources/cupti/refusals.h"

#include "lib/record/meta.h"

#include <stdatomic.h>

#ifdef __aarch64__
#define ON_ARM ", and on Arm they take CUPTI 12.5 or later"
#else
#define ON_ARM ""
#endif

#define SUBSCRIBING "take a subscriber"
#define NO_GPU                                                                                 \
    "CUDA found no GPU that this process can use, so nothing was measured. Run on a GPU node " \
    "(srun --gpus=1), and see CUDA_VISIBLE_DEVICES and nvidia-smi."

static _Atomic CUptiResult unexplained;

static const char *explain(CUptiResult result) {
    switch ((int)result) {
    case CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED:
        return "this platform has no Unified Memory counters" ON_ARM
               ". Try a newer driver and CUPTI, or "
               "sample where pages live with --system-memory";
    case CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED_ON_DEVICE:
        return "this GPU has no Unified Memory counters. Use a Pascal or newer GPU";
    case CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED_ON_NON_P2P_DEVICES:
        return "the visible GPUs lack peer-to-peer access. Show each process one GPU with "
               "CUDA_VISIBLE_DEVICES";
    case CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED_WITH_MPS:
        return "the GPU is shared through MPS. Run without MPS";
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
        return "this is a virtual GPU. Ask its administrator to enable profiling for it";
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
        return "profiling is restricted to administrators. Ask for the driver option "
               "NVreg_RestrictProfilingToAdminUsers=0";
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
        return "another tool, such as Nsight, cuda-gdb or PyTorch's profiler, is using CUPTI. Run "
               "without it";
    case CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED:
        return "confidential computing is on. Use a GPU without it";
    case CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED:
        return "mining cards cannot be profiled. Use another GPU";
    case UM_ERROR_MIG:
        return "this is a MIG instance. Use a whole GPU";
    case UM_ERROR_SLI:
        return "SLI is on. Turn it off";
    case UM_ERROR_WSL:
        return "this is WSL. Use native Linux";
    default:
        return NULL;
    }
}

void um_refusal_note(const char *action, CUptiResult result) {
    const char *const cause = explain(result);
    um_note_and_warn(UM_NOTE_COUNTERS_UNAVAILABLE,
                     "No migrations are recorded, as CUPTI refused to %s (error %d): %s.", action,
                     result,
                     cause ? cause
                           : "CUPTI may not match the driver. Name another with --cupti; um-record "
                             "--check looks for one");
}

void um_refusal_of_subscriber(CUptiResult result) {
    if (explain(result))
        um_refusal_note(SUBSCRIBING, result);
    else
        unexplained = result;
}

bool um_refusal_is_waiting(void) {
    return unexplained != CUPTI_SUCCESS;
}

void um_refusal_settle(bool has_gpu) {
    const CUptiResult result = atomic_exchange(&unexplained, CUPTI_SUCCESS);
    if (result != CUPTI_SUCCESS && has_gpu)
        um_refusal_note(SUBSCRIBING, result);
    else if (result != CUPTI_SUCCESS)
        um_note_and_warn(UM_NOTE_COUNTERS_UNAVAILABLE, NO_GPU);
    else if (!has_gpu) /* a helper process may be meant to have none */
        um_note(UM_NOTE_NOT_RECORDED, NO_GPU);
}

static bool is_first(_Atomic uint64_t *seen, CUptiResult result) {
    const uint64_t bit = UINT64_C(1) << (result < 63 ? result : 63);
    return !(atomic_fetch_or(seen, bit) & bit);
}

void um_refusal_note_error(CUptiResult result, const char *message) {
    static _Atomic uint64_t seen;
    if (is_first(&seen, result))
        um_note_and_warn(UM_NOTE_DROPPED,
                         "CUPTI reported an error (%d: %s), so records may be missing. Try another "
                         "version with --cupti, or --migrations-only.",
                         result, message ? message : "no message");
}

void um_refusal_note_warning(CUptiResult result, const char *message) {
    static _Atomic uint64_t seen;
    if (is_first(&seen, result))
        um_note(UM_NOTE_NOT_RECORDED,
                "CUPTI gave a warning (%d: %s). If figures look wrong, try another version with "
                "--cupti.",
                result, message ? message : "no message");
}
