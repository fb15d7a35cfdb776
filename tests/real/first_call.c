/* Makes one call to the CUDA runtime, which starts the driver, and prints its result. */
#include <cuda_runtime_api.h>
#include <stdio.h>

int main(void) {
    int count = 0;
    printf("%d\n", (int)cudaGetDeviceCount(&count));
    return 7;
}
