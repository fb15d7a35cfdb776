/* Tells the real Kokkos what its CUDA backend would, so that a Kokkos built with only the Serial
 * backend drives a tool. nvcc never sees Kokkos's headers. */
#ifndef UM_WORKLOAD_KOKKOS_HOOKS_H
#define UM_WORKLOAD_KOKKOS_HOOKS_H

#include <cstddef>
#include <cstdint>

namespace Kokkos::Hooks {

/* A View's allocation starts with this many bytes of bookkeeping. */
constexpr size_t HEADER_BYTES = 128;

void start();
void stop();
void push_region(const char *name);
void pop_region();
uint64_t begin_kernel(const char *label);
void end_kernel(uint64_t id);
void add_view(const char *label, const void *allocation, size_t data_bytes);
void remove_view(const char *label, const void *allocation, size_t data_bytes);

} // namespace Kokkos::Hooks

#endif
