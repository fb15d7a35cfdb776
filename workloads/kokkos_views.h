/* Views, regions and labelled kernels in the manner of Kokkos, on managed memory. */
#ifndef UM_WORKLOAD_KOKKOS_VIEWS_H
#define UM_WORKLOAD_KOKKOS_VIEWS_H

#include "workloads/kokkos_hooks.h"
#include "workloads/workload.h"

namespace Kokkos {

template <class T> struct ManagedView {
    const char *label;
    size_t bytes;
    char *allocation = nullptr;
    T *data;

    ManagedView(const char *name, size_t count) : label(name), bytes(count * sizeof(T)) {
        check(cudaMallocManaged(&allocation, Hooks::HEADER_BYTES + bytes));
        Hooks::add_view(label, allocation, bytes);
        ON_SIMULATOR(sim_ledger_name(allocation, label));
        std::snprintf(allocation, Hooks::HEADER_BYTES, "%s", label);
        data = reinterpret_cast<T *>(allocation + Hooks::HEADER_BYTES);
    }
    ~ManagedView() {
        Hooks::remove_view(label, allocation, bytes);
        check(cudaFree(allocation));
    }
    ManagedView(const ManagedView &) = delete;
    ManagedView &operator=(const ManagedView &) = delete;
};

struct ProfiledRegion {
    explicit ProfiledRegion(const char *name) {
        Hooks::push_region(name);
        ON_SIMULATOR(sim_ledger_push(name));
    }
    ~ProfiledRegion() {
        Hooks::pop_region();
        ON_SIMULATOR(sim_ledger_pop());
    }
    ProfiledRegion(const ProfiledRegion &) = delete;
    ProfiledRegion &operator=(const ProfiledRegion &) = delete;
};

} // namespace Kokkos

#define PARALLEL_FOR(label, threads, kernel, ...)               \
    do {                                                        \
        const uint64_t id = Kokkos::Hooks::begin_kernel(label); \
        ON_SIMULATOR(sim_ledger_label(label));                  \
        LAUNCH(kernel, threads, nullptr, __VA_ARGS__);          \
        ON_SIMULATOR(sim_ledger_label(nullptr));                \
        Kokkos::Hooks::end_kernel(id);                          \
    } while (0)

#endif
