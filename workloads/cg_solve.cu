/* A conjugate-gradient solve in the manner of miniFE, with Kokkos labels and regions. Each rank
 * owns a slab of a periodic grid. The halo is packed on the GPU and sent from the host, so its
 * buffers ping-pong. Built WITH_MPI as cg_solve_mpi; else the slab is its own neighbour. */
#include "workloads/kokkos_views.h"

#ifdef WITH_MPI
#define OMPI_SKIP_MPICXX
#include <mpi.h>
#endif

using Kokkos::ManagedView;
using Kokkos::ProfiledRegion;

constexpr size_t SIDE = 256, PLANE = SIDE * SIDE, ROWS = 3 * PLANE, STENCIL = 7;
constexpr size_t PARTIAL_SUMS = 256;
constexpr int ITERATIONS = 24;

/* p holds this rank's rows, then the plane below the slab, then the plane above it. */
struct Problem {
    const ManagedView<double> &values;
    const ManagedView<unsigned> &columns;
    const ManagedView<double> &x, &r, &p, &ap, &halo_send, &halo_recv;
    double *partial_sums;
};

__global__ void multiply(const double *values, const unsigned *columns, const double *p,
                         double *result) {
    const size_t row = thread_index();
    double sum = 0;
    for (size_t entry = row * STENCIL; entry < (row + 1) * STENCIL; entry++)
        sum += values[entry] * p[columns[entry]];
    result[row] = sum;
}

__global__ void combine(double a, const double *x, double b, double *y) {
    y[thread_index()] = a * x[thread_index()] + b * y[thread_index()];
}

__global__ void sum_products(const double *x, const double *y, double *partial_sums) {
    const size_t share = ROWS / PARTIAL_SUMS, first = thread_index() * share;
    double sum = 0;
    for (size_t row = first; row < first + share; row++)
        sum += x[row] * y[row];
    partial_sums[thread_index()] = sum;
}

/* The top plane goes first: it becomes the plane below the next rank's slab. */
__global__ void pack(const double *p, double *halo) {
    const size_t i = thread_index();
    halo[i] = p[i < PLANE ? ROWS - PLANE + i : i - PLANE];
}

__global__ void unpack(const double *halo, double *p) {
    p[ROWS + thread_index()] = halo[thread_index()];
}

#ifdef WITH_MPI
static void swap_planes(const double *send, double *receive) {
    int rank = 0, ranks = 1;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int above = (rank + 1) % ranks, below = (rank + ranks - 1) % ranks;
    MPI_Sendrecv(send, PLANE, MPI_DOUBLE, above, 0, receive, PLANE, MPI_DOUBLE, below, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(send + PLANE, PLANE, MPI_DOUBLE, below, 1, receive + PLANE, PLANE, MPI_DOUBLE,
                 above, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static double sum_over_ranks(double value) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return value;
}
#else
static void swap_planes(const double *send, double *receive) {
    std::memcpy(receive, send, 2 * PLANE * sizeof *send);
}

static double sum_over_ranks(double value) {
    return value;
}
#endif

static void assemble(const Problem &problem) {
    const ProfiledRegion region("assemble");
    for (size_t row = 0; row < ROWS; row++) {
        const size_t line = row - row % SIDE, plane = row - row % PLANE;
        const size_t neighbours[STENCIL] = {
            row,
            line + (row + 1) % SIDE,
            line + (row + SIDE - 1) % SIDE,
            plane + (row + SIDE) % PLANE,
            plane + (row + PLANE - SIDE) % PLANE,
            row < PLANE ? ROWS + row : row - PLANE,
            row + PLANE < ROWS ? row + PLANE : ROWS + PLANE + row % PLANE,
        };
        for (size_t k = 0; k < STENCIL; k++) {
            problem.values.data[row * STENCIL + k] = k == 0 ? 8 : -1;
            problem.columns.data[row * STENCIL + k] = static_cast<unsigned>(neighbours[k]);
        }
        problem.x.data[row] = 0;
        problem.r.data[row] = problem.p.data[row] = static_cast<double>(row % 17);
    }
}

static void exchange_halo(const Problem &problem, bool is_fixed) {
    const ProfiledRegion region("exchange_halo");
    const ManagedView<double> &send = problem.halo_send, &receive = problem.halo_recv;
    if (is_fixed)
        PREFETCH(send.data, send.bytes, 0, nullptr);
    PARALLEL_FOR("pack", 2 * PLANE, pack, problem.p.data, send.data);
    if (is_fixed) {
        PREFETCH(send.data, send.bytes, HOST, nullptr);
        PREFETCH(receive.data, receive.bytes, HOST, nullptr);
    }
    check(cudaDeviceSynchronize());
    swap_planes(send.data, receive.data);
    if (is_fixed)
        PREFETCH(receive.data, receive.bytes, 0, nullptr);
    PARALLEL_FOR("unpack", 2 * PLANE, unpack, receive.data, problem.p.data);
}

static double dot(const Problem &problem, const double *x, const double *y) {
    const ProfiledRegion region("dot");
    double partial_sums[PARTIAL_SUMS], sum = 0;
    PARALLEL_FOR("dot", PARTIAL_SUMS, sum_products, x, y, problem.partial_sums);
    check(cudaMemcpy(partial_sums, problem.partial_sums, sizeof partial_sums,
                     cudaMemcpyDeviceToHost));
    for (const double partial_sum : partial_sums)
        sum += partial_sum;
    return sum_over_ranks(sum);
}

static void apply_matrix(const Problem &problem) {
    const ProfiledRegion region("matvec");
    PARALLEL_FOR("spmv", ROWS, multiply, problem.values.data, problem.columns.data, problem.p.data,
                 problem.ap.data);
}

/* Returns the factor by which the squared residual fell. */
static double solve(const Problem &problem, bool is_fixed) {
    const ProfiledRegion region("cg_solve");
    double *const x = problem.x.data, *const r = problem.r.data;
    double *const p = problem.p.data, *const ap = problem.ap.data;
    const double initial = dot(problem, r, r);
    double residual = initial;
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        exchange_halo(problem, is_fixed);
        apply_matrix(problem);
        const double alpha = residual / dot(problem, p, ap), previous = residual;
        PARALLEL_FOR("waxpby", ROWS, combine, alpha, p, 1.0, x);
        PARALLEL_FOR("waxpby", ROWS, combine, -alpha, ap, 1.0, r);
        residual = dot(problem, r, r);
        PARALLEL_FOR("waxpby", ROWS, combine, 1.0, r, residual / previous, p);
    }
    check(cudaDeviceSynchronize());
    return residual / initial;
}

static void run(bool is_fixed) {
    const ManagedView<double> values("A.values", ROWS * STENCIL);
    const ManagedView<unsigned> columns("A.columns", ROWS * STENCIL);
    const ManagedView<double> x("x", ROWS);
    const ManagedView<double> r("r", ROWS);
    const ManagedView<double> p("p", ROWS + 2 * PLANE);
    const ManagedView<double> ap("Ap", ROWS);
    const ManagedView<double> halo_send("halo_send", 2 * PLANE);
    const ManagedView<double> halo_recv("halo_recv", 2 * PLANE);
    Problem problem = {values, columns, x, r, p, ap, halo_send, halo_recv, nullptr};
    check(cudaMalloc(&problem.partial_sums, PARTIAL_SUMS * sizeof(double)));
    assemble(problem);
    require(solve(problem, is_fixed) < 1e-12, "the solve did not converge");
    check(cudaFree(problem.partial_sums));
}

int main(int argc, char **argv) {
    const Options options(argc, argv);
#ifdef WITH_MPI
    /* The kernel's own copy between processes cannot fetch a page from the simulated GPU. */
    ON_SIMULATOR(setenv("OMPI_MCA_btl_vader_single_copy_mechanism", "none", 0));
    MPI_Init(&argc, &argv);
#endif
    Kokkos::Hooks::start();
    run(options.is_fixed);
    Kokkos::Hooks::stop();
#ifdef WITH_MPI
    MPI_Finalize();
#endif
}
