#include "workloads/kokkos_hooks.h"

#include <Kokkos_Core.hpp>

namespace Kokkos::Hooks {

void start() {
    initialize();
}

void stop() {
    finalize();
}

void push_region(const char *name) {
    Profiling::pushRegion(name);
}

void pop_region() {
    Profiling::popRegion();
}

uint64_t begin_kernel(const char *label) {
    uint64_t id = 0;
    Profiling::beginParallelFor(label, 0, &id);
    return id;
}

void end_kernel(uint64_t id) {
    Profiling::endParallelFor(id);
}

void add_view(const char *label, const void *allocation, size_t data_bytes) {
    Profiling::allocateData(Profiling::make_space_handle("CudaUVM"), label, allocation, data_bytes);
}

void remove_view(const char *label, const void *allocation, size_t data_bytes) {
    Profiling::deallocateData(Profiling::make_space_handle("CudaUVM"), label, allocation,
                              data_bytes);
}

} // namespace Kokkos::Hooks
