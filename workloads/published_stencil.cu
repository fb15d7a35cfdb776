/* A Jacobi stencil on Grace Hopper, after github.com/ntua-el20062/synergy. With `mixed`, the host
 * computes half of the rows, and the border of every row. The other words choose the memory. */
#include "workloads/published.h"

constexpr size_t ROWS = 1024, COLUMNS = 512, BYTES = ROWS * COLUMNS * sizeof(double);
constexpr int LATER_STEPS = 8;

__host__ __device__ inline void relax_row(size_t row, const double *from, double *to) {
    for (size_t at = row * COLUMNS + 1; at < (row + 1) * COLUMNS - 1; at++)
        to[at] = (from[at - 1] + from[at + 1] + from[at - COLUMNS] + from[at + COLUMNS]) / 4;
}

__global__ void relax(size_t rows, const double *from, double *to) {
    if (thread_index() > 0 && thread_index() < rows)
        relax_row(thread_index(), from, to);
    ON_SIMULATOR(if (thread_index() == rows - 1) sim_use(from, rows * COLUMNS * sizeof *from));
    ON_SIMULATOR(if (thread_index() == rows - 1) sim_use(to, rows * COLUMNS * sizeof *to));
}

__global__ void clear(double *grid) {
    for (size_t column = 0; column < COLUMNS; column++)
        grid[thread_index() * COLUMNS + column] = 0;
}

static double *make_grid(const Variant &variant, const char *name) {
    double *grid = nullptr;
    if (variant.has("malloc") || variant.has("malloc-on-gpu"))
        grid = static_cast<double *>(std::aligned_alloc(2 * MiB, BYTES));
    else if (variant.has("pinned"))
        check(cudaMallocHost(&grid, BYTES));
    else if (variant.has("device"))
        check(cudaMalloc(&grid, BYTES));
    else
        check(cudaMallocManaged(&grid, BYTES));
    name_array(grid, name);
    if (variant.has("prefer-gpu")) {
        ADVISE(grid, BYTES, cudaMemAdviseSetPreferredLocation, 0);
        ADVISE(grid, BYTES, cudaMemAdviseSetAccessedBy, HOST);
    }
    ON_SIMULATOR(if (variant.has("malloc-on-gpu")) sim_bind(grid, BYTES, 0));
    if (variant.has("malloc-on-gpu") || variant.has("device"))
        LAUNCH(clear, ROWS, nullptr, grid);
    else
        std::memset(grid, 0, BYTES);
    return grid;
}

static void step(bool is_mixed, double *&from, double *&to) {
    const size_t rows = is_mixed ? ROWS / 2 : ROWS - 1;
    LAUNCH(relax, rows, nullptr, rows, static_cast<const double *>(from), to);
    if (is_mixed) {
        let_time_pass();
        for (size_t row = 0; row < ROWS; row++)
            to[row * COLUMNS] = from[row * COLUMNS];
        for (size_t row = rows; row < ROWS - 1; row++)
            relax_row(row, from, to);
        let_time_pass();
    }
    std::swap(from, to);
}

int main(int argc, char **argv) {
    const Variant variant(
        argc, argv,
        {"mixed", "prefetch", "prefer-gpu", "pinned", "device", "malloc", "malloc-on-gpu"});
    const bool is_mixed = variant.has("mixed");
    require(!(is_mixed && variant.has("device")), "the host cannot compute in device memory");
    check(cudaSetDevice(0));
    static double *from = make_grid(variant, "u"), *to = make_grid(variant, "v");
    time_phase("start", [&] {
        for (double *grid : {from, to}) {
            if (variant.has("prefetch"))
                PREFETCH(grid, BYTES, 0, nullptr);
        }
        step(is_mixed, from, to);
        step(is_mixed, from, to);
    });
    time_phase("later", [&] {
        for (int i = 0; i < LATER_STEPS; i++)
            step(is_mixed, from, to);
    });
}
