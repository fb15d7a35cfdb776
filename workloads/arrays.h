/* The kernels and host loops that the workloads share. Values stay small whole numbers, so sums
 * are exact. */
#ifndef UM_WORKLOAD_ARRAYS_H
#define UM_WORKLOAD_ARRAYS_H

#include "workloads/workload.h"

/* NOLINTBEGIN(misc-definitions-in-headers): each workload is one source file */
__global__ void fill(size_t count, float *data, float value) {
    if (thread_index() < count)
        data[thread_index()] = value;
}

__global__ void add(size_t count, const float *x, float *y) {
    if (thread_index() < count)
        y[thread_index()] += x[thread_index()];
}

__global__ void increment(size_t count, float *data) {
    if (thread_index() < count)
        data[thread_index()] += 1;
}
/* NOLINTEND(misc-definitions-in-headers) */

inline void fill_on_host(size_t count, float *data, float value) {
    for (size_t i = 0; i < count; i++)
        data[i] = value;
}

inline void verify_on_host(size_t count, const float *data, float expected) {
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++)
        wrong += data[i] != expected;
    require(wrong == 0, "an array holds a wrong value");
}

#endif
