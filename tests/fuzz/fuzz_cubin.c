/* Feeds any bytes to the cubin reader. Whatever it claims to understand must be safe to act on. */
#include "lib/sources/cupti/cubin.h"
#include "tests/sim/driver/cubin.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_kernel(const struct um_cubin_kernel *kernel, void *image_bytes) {
    size_t end = 0;
    for (size_t i = 0; i < kernel->count; i++) {
        if (kernel->parameters[i].offset < end || kernel->parameters[i].bytes == 0)
            abort();
        end = (size_t)kernel->parameters[i].offset + kernel->parameters[i].bytes;
    }
    if (end > UM_PARAMETER_BYTES_MAX || (end > 0 && !kernel->is_understood) ||
        strlen(kernel->name) >= *(const size_t *)image_bytes)
        abort();
}

/* The input also serves as a list of places and bits to flip in two good cubins, so that no seed
 * file is needed. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    um_cubin_read(data, size, check_kernel, &size);
    for (size_t largest = 24; largest <= 7200; largest *= 300) {
        size_t bytes;
        char *const good = sim_cubin("kernel", (size_t[]){1, 8, largest}, 3, &bytes);
        uint8_t *const image = malloc(bytes); /* with no slack behind it */
        for (size_t i = 0; i < bytes; i++)
            image[i] = (uint8_t)good[i];
        for (size_t i = 0; i + 3 <= size; i += 3)
            image[(data[i] | (size_t)data[i + 1] << 8) % bytes] ^= data[i + 2];
        um_cubin_read(image, bytes, check_kernel, &bytes);
        free(image);
        free(good);
    }
    return 0;
}
