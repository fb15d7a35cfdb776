/* A preload that uses CUDA before the program's own start-up code has run. */
#include <cuda_runtime_api.h>

__attribute__((constructor)) static void start_cuda(void) {
    cudaFree(0);
}
