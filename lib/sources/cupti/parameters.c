#include "lib/sources/cupti/parameters.h"

#include "lib/record/live_arrays.h"
#include "lib/sources/cupti/cubin.h"

enum { CONSTANT_FUNCTOR_MAX = 32 << 10, GLOBAL_FUNCTOR_MAX = 1 << 20, EXTRA_PAIRS_MAX = 8 };

struct copy {
    uint64_t destination, source, bytes;
};

/* Kokkos copies a large functor to the GPU before the launch, but only the kernel's name shows that
 * the copy held one. So we remember the last copy, and read its source at the launch, when Kokkos
 * still has it. */
static _Thread_local struct copy last_copy;

/* cuMemcpyHtoDAsync has its parameters in the same places. */
void um_on_possible_functor_copy(const struct um_driver_call *call) {
    const cuMemcpyAsync_params *const params = call->params;
    last_copy = um_call_has_succeeded(call)
                    ? (struct copy){params->dst, params->src, params->ByteCount}
                    : (struct copy){0};
}

static enum um_scan_outcome use_buffer(struct um_kernel_arguments *arguments, const void *buffer,
                                       size_t bytes) {
    arguments->only_parameter = (struct um_parameter){0, (uint32_t)(bytes / sizeof(void *))};
    arguments->only_value = buffer;
    arguments->parameters = &arguments->only_parameter;
    arguments->values = &arguments->only_value;
    arguments->count = 1;
    return UM_SCANNED;
}

static enum um_scan_outcome use_extra(struct um_kernel_arguments *arguments, void **extra) {
    const void *buffer = NULL;
    const size_t *bytes = NULL;
    for (int pairs = 0; (uintptr_t)extra[0] != CU_LAUNCH_PARAM_END_AS_INT; extra += 2) {
        if (++pairs > EXTRA_PAIRS_MAX)
            return UM_UNSCANNED_NO_LAYOUT;
        if ((uintptr_t)extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT)
            buffer = extra[1];
        else if ((uintptr_t)extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT)
            bytes = extra[1];
        else
            return UM_UNSCANNED_NO_LAYOUT;
    }
    if (!buffer || !bytes || *bytes > UM_PARAMETER_BYTES_MAX)
        return UM_UNSCANNED_NO_LAYOUT;
    return use_buffer(arguments, buffer, *bytes);
}

static enum um_scan_outcome use_parameters(struct um_kernel_arguments *arguments,
                                           const struct um_signature *signature, void **values,
                                           void **extra) {
    if (signature->outcome == UM_SCANNED && signature->count == 0)
        return UM_SCANNED;
    if (!values && extra)
        return use_extra(arguments, extra);
    if (signature->outcome != UM_SCANNED)
        return signature->outcome;
    if (!values)
        return UM_UNSCANNED_NO_LAYOUT;
    arguments->parameters = signature->parameters;
    arguments->values = (const void *const *)values;
    arguments->count = signature->count;
    return UM_SCANNED;
}

/* Checks that the copy really was the functor's, since another's source could be device memory, or
 * freed by now. Kokkos stages a functor for constant memory in pinned memory, and copies any other
 * to the address that the kernel is passed. Managed memory is never read, as that would move it. */
static bool holds_functor(struct copy copy, enum um_functor_place place,
                          const struct um_kernel_arguments *arguments) {
    enum um_memory kind = UM_MEMORY_SYSTEM;
    const uint64_t room = um_live_arrays_room_at(copy.source, &kind);
    if (copy.bytes == 0 || kind == UM_MEMORY_MANAGED || kind == UM_MEMORY_STATIC)
        return false;
    if (place == UM_FUNCTOR_IN_CONSTANT)
        return kind == UM_MEMORY_PINNED && copy.bytes <= room && copy.bytes <= CONSTANT_FUNCTOR_MAX;
    return copy.bytes <= GLOBAL_FUNCTOR_MAX && arguments->count == 1 &&
           arguments->parameters[0].words == 1 &&
           memcmp(arguments->values[0], &copy.destination, sizeof copy.destination) == 0;
}

void um_kernel_arguments_locate(struct um_kernel_arguments *arguments,
                                const struct um_signature *signature, void **values, void **extra) {
    const struct copy copy = last_copy;
    last_copy.bytes = 0;
    arguments->count = 0;
    arguments->outcome = use_parameters(arguments, signature, values, extra);
    if (arguments->outcome != UM_SCANNED || signature->functor == UM_FUNCTOR_NOWHERE)
        return;
    if (holds_functor(copy, signature->functor, arguments)) {
        use_buffer(arguments, (const void *)(uintptr_t)copy.source, copy.bytes);
    } else {
        arguments->count = 0;
        arguments->outcome = UM_UNSCANNED_NO_FUNCTOR;
    }
}
