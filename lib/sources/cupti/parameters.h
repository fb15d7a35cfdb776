/* Finds the bytes that a kernel is passed. Nothing outside them is ever read. */
#ifndef UM_CUPTI_PARAMETERS_H
#define UM_CUPTI_PARAMETERS_H

#include "lib/sources/cupti/signatures.h"

/* Parameter i is `parameters[i].words` words at `values[parameters[i].ordinal]`. The struct may
 * point into itself, so do not copy it. */
struct um_kernel_arguments {
    enum um_scan_outcome outcome; /* the count is 0 unless this is UM_SCANNED */
    uint32_t count;
    const struct um_parameter *parameters;
    const void *const *values;
    struct um_parameter only_parameter;
    const void *only_value;
};

/* For a call that has succeeded, so that the driver has read the same bytes. `values` and `extra`
 * are as in cuLaunchKernel. */
void um_kernel_arguments_locate(struct um_kernel_arguments *arguments,
                                const struct um_signature *signature, void **values, void **extra);

/* At the exit of an asynchronous copy, which may be that of a Kokkos functor. */
um_call_handler um_on_possible_functor_copy;

#endif
