/* Small pieces of Unified Memory traffic, each for one question about CUPTI. */
#include "workloads/arrays.h"

#include <string>

constexpr int NOT_AVAILABLE = 77;
constexpr size_t BYTES = 4 * MiB, COUNT = BYTES / sizeof(float);

#ifdef __CUDACC__
__managed__ float variable[256];
#endif

static void round_trip(size_t bytes, int trips) {
    const size_t count = bytes / sizeof(float);
    MANAGED_ARRAY(float, data, bytes);
    fill_on_host(count, data, 0);
    for (int trip = 1; trip <= trips; trip++) {
        LAUNCH(increment, count, nullptr, count, data);
        check(cudaDeviceSynchronize());
        verify_on_host(count, data, static_cast<float>(trip));
    }
}

/* One advice, one prefetch and one launch. */
static void make_calls() {
    MANAGED_ARRAY(float, data, BYTES);
    ADVISE(data, BYTES, cudaMemAdviseSetPreferredLocation, 0);
    PREFETCH(data, BYTES, 0, nullptr);
    LAUNCH(fill, COUNT, nullptr, COUNT, data, 1.0F);
}

/* The host holds the memory and GPU 0 maps it. */
static void map_remotely() {
    MANAGED_ARRAY(float, data, BYTES);
    ADVISE(data, BYTES, cudaMemAdviseSetPreferredLocation, HOST);
    fill_on_host(COUNT, data, 0);
    ADVISE(data, BYTES, cudaMemAdviseSetAccessedBy, 0);
    LAUNCH(increment, COUNT, nullptr, COUNT, data);
}

static void use_variable() {
#ifndef __CUDACC__
    float *variable = static_cast<float *>(sim_managed_variable("variable", 256 * sizeof(float)));
#endif
    variable[0] = 0;
    LAUNCH(increment, 1, nullptr, size_t{1}, &variable[0]);
}

static void use_pool() {
#if CUDART_VERSION >= 13000
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypeManaged;
    properties.location = location_of(0);
    cudaMemPool_t pool = nullptr;
    if (cudaMemPoolCreate(&pool, &properties) == cudaSuccess) {
        float *data = nullptr;
        check(cudaMallocFromPoolAsync(&data, BYTES, pool, nullptr));
        LAUNCH(fill, COUNT, nullptr, COUNT, data, 1.0F);
        return;
    }
#endif
    std::exit(NOT_AVAILABLE);
}

static void use_second_gpu() {
    int devices = 0;
    check(cudaGetDeviceCount(&devices));
    if (devices < 2)
        std::exit(NOT_AVAILABLE);
    check(cudaSetDevice(1));
    round_trip(BYTES, 1);
}

static void prefetch_system_memory() {
    int can_use_it = 0;
    check(cudaDeviceGetAttribute(&can_use_it, cudaDevAttrPageableMemoryAccess, 0));
    if (!can_use_it)
        std::exit(NOT_AVAILABLE);
    static float *const data = static_cast<float *>(std::aligned_alloc(2 * MiB, BYTES));
    require(data, "out of memory");
    fill_on_host(COUNT, data, 0);
    PREFETCH(data, BYTES, 0, nullptr);
}

int main(int argc, char **argv) {
    const std::string scenario = argc > 1 ? argv[1] : "";
    check(cudaFree(nullptr));
    if (scenario == "round-trip")
        round_trip(BYTES, 1);
    else if (scenario == "storm" && argc > 3)
        round_trip(std::atoi(argv[2]) * MiB, std::atoi(argv[3]));
    else if (scenario == "calls")
        make_calls();
    else if (scenario == "remote-map")
        map_remotely();
    else if (scenario == "variable")
        use_variable();
    else if (scenario == "pool")
        use_pool();
    else if (scenario == "second-gpu")
        use_second_gpu();
    else if (scenario == "system")
        prefetch_system_memory();
    else
        require(false, "unknown scenario");
    check(cudaDeviceSynchronize());
}
