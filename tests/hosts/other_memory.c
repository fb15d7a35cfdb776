/* Memory from elsewhere than cudaMallocManaged. With an argument, only plain device memory. */
#include "tests/hosts/host.h"
#include "tests/sim/sim.h"

#include <cuda.h>
#include <string.h>

#define OK(call) REQUIRE((call) == cudaSuccess)

static void use_device_memory(void) {
    void *data = NULL;
    OK(cudaMalloc(&data, HOST_BYTES));
    OK(cudaMemset(data, 0, HOST_BYTES));
    OK(cudaSimTouch(data, HOST_BYTES, 0));
    OK(cudaFree(data));
    OK(cudaMallocAsync(&data, HOST_BYTES, 0));
    OK(cudaFreeAsync(data, 0));
    OK(cudaFree(NULL));
    size_t pitch = 0;
    OK(cudaMallocPitch(&data, &pitch, 500, 4));
    OK(cudaFree(data));
    CUmemGenericAllocationHandle handle = 0;
    const CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                            .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    REQUIRE(cuMemCreate(&handle, 2 * HOST_BYTES, &properties, 0) == CUDA_SUCCESS);
    REQUIRE(cuMemRelease(handle) == CUDA_SUCCESS);
    REQUIRE(cudaMalloc(&data, (size_t)1 << 40) == cudaErrorMemoryAllocation);
    OK(cudaMallocHost(&data, HOST_BYTES));
    OK(cudaFreeHost(data));
    OK(cudaDeviceSynchronize());
}

/* The kernel runs after the call that frees its memory has returned. */
static void use_pool(cudaMemPool_t pool, size_t bytes) {
    void *data = NULL;
    OK(cudaMallocFromPoolAsync(&data, bytes, pool, 0));
    OK(cudaStreamSynchronize(0));
    memset(data, 1, bytes);
    OK(cudaSimTouch(data, bytes, 0));
    OK(cudaFreeAsync(data, 0));
    OK(cudaStreamSynchronize(0));
}

int main(int count, char **arguments) {
    (void)arguments;
    use_device_memory();
    if (count > 1)
        return 0;
    char *const variable = sim_managed_variable("counters", HOST_BYTES);
    memset(variable, 1, HOST_BYTES);
    OK(cudaSimTouch(variable, HOST_BYTES, 0));

    struct cudaMemLocation device = {.type = cudaMemLocationTypeDevice};
    const struct cudaMemPoolProps properties = {.allocType = cudaMemAllocationTypeManaged,
                                                .location = device};
    cudaMemPool_t pool;
    OK(cudaMemPoolCreate(&pool, &properties));
    use_pool(pool, 2 * HOST_BYTES);
    OK(cudaMemGetDefaultMemPool(&pool, &device, cudaMemAllocationTypeManaged));
    use_pool(pool, 3 * HOST_BYTES);
}
