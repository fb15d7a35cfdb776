/* Reads the sizes of kernels' parameters from a cubin, which may hold any bytes at all. */
#ifndef UM_CUPTI_CUBIN_H
#define UM_CUPTI_CUBIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { UM_PARAMETER_BYTES_MAX = 32764 }; /* CUDA's limit for all of a kernel's parameters */

struct um_cubin_parameter {
    uint16_t offset, bytes;
};

struct um_cubin_kernel {
    const char *name;
    bool is_understood;                          /* if false, no parameters are listed */
    const struct um_cubin_parameter *parameters; /* in the order of the signature */
    size_t count;
};

typedef void um_cubin_visitor(const struct um_cubin_kernel *kernel, void *context);

/* Visits each function. False if the image is no cubin or is damaged, so that some may be missed.
 */
bool um_cubin_read(const void *image, size_t bytes, um_cubin_visitor *visit, void *context);

#endif
