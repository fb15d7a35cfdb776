/* Two arrays from an RMM pool over managed memory. With an argument, they are named. */
#include "lib/include/umprof.h"
#include "tests/sim/sim.h"

#include <cstring>
#include <rmm/mr/device/managed_memory_resource.hpp>
#include <rmm/mr/device/pool_memory_resource.hpp>

/* librmm.so has a CUDA runtime of its own inside, which the simulated driver cannot serve. */
rmm::cuda_device_id rmm::get_current_cuda_device() {
    return cuda_device_id{0};
}

int rmm::get_num_cuda_devices() {
    return 1;
}

struct NamingResource : rmm::mr::device_memory_resource {
    rmm::mr::device_memory_resource &pool;
    const char *name;

    NamingResource(rmm::mr::device_memory_resource &from, const char *label)
        : pool(from), name(label) {}
    void *do_allocate(size_t bytes, rmm::cuda_stream_view stream) override {
        void *const piece = pool.allocate(bytes, stream);
        umprof_name_range(piece, bytes, name);
        return piece;
    }
    void do_deallocate(void *piece, size_t bytes, rmm::cuda_stream_view stream) override {
        umprof_end_range(piece);
        pool.deallocate(piece, bytes, stream);
    }
};

int main(int argc, char **) { /* NOLINT(bugprone-exception-escape): that fails the test */
    constexpr size_t MiB = 1 << 20;
    rmm::mr::managed_memory_resource managed;
    rmm::mr::pool_memory_resource<rmm::mr::managed_memory_resource> pool(&managed, 32 * MiB);
    rmm::mr::device_memory_resource &plain = pool;
    NamingResource named_mesh(pool, "mesh"), named_errors(pool, "errors");
    void *const mesh = (argc > 1 ? named_mesh : plain).allocate(4 * MiB);
    void *const errors = (argc > 1 ? named_errors : plain).allocate(2 * MiB);
    std::memset(mesh, 0, 4 * MiB);
    for (int step = 0; step < 6; step++) {
        std::memset(errors, 0, 2 * MiB);
        cudaSimTouch(mesh, 4 * MiB, nullptr);
        cudaSimTouch(errors, 2 * MiB, nullptr);
        cudaDeviceSynchronize();
    }
    (argc > 1 ? named_errors : plain).deallocate(errors, 2 * MiB);
    (argc > 1 ? named_mesh : plain).deallocate(mesh, 4 * MiB);
}
