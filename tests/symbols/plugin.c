/* Built twice with different FIRST_LINE, so that two libraries take turns at one address. */
#include <cuda_runtime_api.h>

int use_memory(size_t bytes);

#ifndef FIRST_LINE
#define FIRST_LINE 1
#endif

#line FIRST_LINE
int use_memory(size_t bytes) {
    void *data = NULL;
    const cudaError_t result = cudaMallocManaged(&data, bytes, cudaMemAttachGlobal);
    return result == cudaSuccess && cudaFree(data) == cudaSuccess;
}
