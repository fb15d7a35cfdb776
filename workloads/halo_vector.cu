/* ping-pong, in the shape of miniFE: the host receives a halo into the end of a vector that every
 * kernel of the solver uses. --fixed pins only the halo. --pin-all pins the whole vector, which
 * stops the migrations too, but is slower. */
#include "workloads/arrays.h"

constexpr size_t ROWS = 256 * KiB, HALO = 16 * KiB;
constexpr int ITERATIONS = 12;

__global__ void multiply(const float *p, const float *halo, float *ap) {
    const size_t row = thread_index();
    ap[row] = p[row] + (row < HALO ? halo[row] : 0);
    ON_SIMULATOR(if (row == 0) sim_use(p, ROWS * sizeof *p));
    ON_SIMULATOR(if (row == 0) sim_use(halo, HALO * sizeof *halo));
}

int main(int argc, char **argv) {
    const Options options(argc, argv, "--pin-all");
    const size_t bytes = ROWS * sizeof(float), halo_bytes = HALO * sizeof(float);
    MANAGED_ARRAY(float, x, bytes);
    MANAGED_ARRAY(float, ap, bytes);
    float *p = nullptr;
    if (options.has_own_flag)
        check(cudaMallocHost(&p, bytes + halo_bytes));
    else
        check(cudaMallocManaged(&p, bytes + (options.is_fixed ? 0 : halo_bytes)));
    name_array(p, "p");
    float *halo = p + ROWS;
    if (options.is_fixed) {
        check(cudaMallocHost(&halo, halo_bytes));
        name_array(halo, "halo");
    }
    for (float *vector : {x, ap, p}) {
        if (vector != p || !options.has_own_flag)
            PREFETCH(vector, bytes, 0, nullptr);
        LAUNCH(fill, ROWS, nullptr, ROWS, vector, 0.0F);
    }
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        const Region region("iteration");
        check(cudaDeviceSynchronize());
        ON_SIMULATOR(sim_pause(1000000));
        fill_on_host(HALO, halo, 1);
        ON_SIMULATOR(sim_pause(1000000));
        LAUNCH(multiply, ROWS, nullptr, p, halo, ap);
        LAUNCH(add, ROWS, nullptr, ROWS, p, x);
        LAUNCH(add, ROWS, nullptr, ROWS, p, ap);
        LAUNCH(increment, ROWS, nullptr, ROWS, p);
    }
    require(2 * peek(x) == ITERATIONS * (ITERATIONS - 1), "wrong value");
    if (options.is_fixed)
        check(cudaFreeHost(halo));
    check(options.has_own_flag ? cudaFreeHost(p) : cudaFree(p));
    check(cudaFree(ap));
    check(cudaFree(x));
}
