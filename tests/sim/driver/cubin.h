/* Writes the part of a cubin that tells of a kernel's parameters, as ptxas does. */
#ifndef UM_SIM_CUBIN_H
#define UM_SIM_CUBIN_H

#include <stddef.h>

/* A module of one kernel, for the caller to free. Each parameter is aligned to the largest power of
 * two, up to 8, that divides its size. */
char *sim_cubin(const char *name, const size_t *sizes, size_t count, size_t *image_bytes);

#endif
