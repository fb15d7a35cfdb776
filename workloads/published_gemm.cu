/* Matrix products between which the host now and then reads an input, or with `output` the result,
 * after github.com/ntua-el20062/gemm_spmm_a100. The kernel stands in for the product. */
#include "workloads/published.h"

#include <random>

constexpr size_t ROWS = 512, COLUMNS = 1024, BYTES = ROWS * COLUMNS * sizeof(double);
constexpr int ROUNDS = 5, CALLS = 4, HOST_READS = 2000;

__global__ void multiply(const double *a, const double *b, double *c) {
    for (size_t at = thread_index() * COLUMNS; at < (thread_index() + 1) * COLUMNS; at++)
        c[at] = a[at] * b[at];
}

static void read_at_random(const double *matrix) {
    static std::minstd_rand choose; // NOLINT(cert-msc32-c,cert-msc51-cpp): runs must agree
    for (int i = 0; i < HOST_READS; i++)
        require(matrix[choose() % (ROWS * COLUMNS)] == 0, "wrong value");
}

int main(int argc, char **argv) {
    const Variant variant(argc, argv, {"output", "read-mostly"});
    MANAGED_ARRAY(double, a, BYTES);
    MANAGED_ARRAY(double, b, BYTES);
    MANAGED_ARRAY(double, c, BYTES);
    for (double *matrix : {a, b, c})
        std::memset(matrix, 0, BYTES);
    double *const watched = variant.has("output") ? c : a;
    if (variant.has("read-mostly"))
        ADVISE(watched, BYTES, cudaMemAdviseSetReadMostly, 0);
    const auto call = [&] {
        LAUNCH(multiply, ROWS, nullptr, static_cast<const double *>(a),
               static_cast<const double *>(b), c);
    };
    for (int round = 0; round < ROUNDS; round++) {
        time_phase(round == 0 ? "first" : "after-read", call);
        for (int i = 1; i < CALLS; i++)
            call();
        let_time_pass();
        read_at_random(watched);
        let_time_pass();
    }
}
