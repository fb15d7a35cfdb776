/* What nvcc's <<<>>> does, for the simulated GPU: a kernel's threads run one after another. */
#ifndef UM_WORKLOAD_SIMULATED_LAUNCH_H
#define UM_WORKLOAD_SIMULATED_LAUNCH_H

#include "tests/sim/sim.h"

#include <cstring>
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <utility>

inline thread_local size_t simulated_thread;

inline size_t thread_index() {
    return simulated_thread;
}

/* The mangled name that nvcc would give it; the program is linked with -rdynamic. */
inline const char *kernel_name(void *kernel) {
    Dl_info symbol;
    return dladdr(kernel, &symbol) && symbol.dli_sname ? symbol.dli_sname : "kernel";
}

/* The driver takes any word that looks like a managed address for one. Giving each argument a
 * zeroed word of its own keeps stale padding from looking like that. */
/* NOLINTBEGIN(bugprone-sizeof-expression): T may well be a pointer */
template <class T> uint64_t to_word(T value) {
    static_assert(sizeof(T) <= sizeof(uint64_t), "a kernel argument must fit a word");
    uint64_t word = 0;
    std::memcpy(&word, &value, sizeof(T));
    return word;
}

template <class T> T from_word(uint64_t word) {
    T value;
    std::memcpy(&value, &word, sizeof(T));
    return value;
}
/* NOLINTEND(bugprone-sizeof-expression) */

template <auto Kernel, class... Arguments, size_t... Index>
void run_unpacked(const uint64_t *words, size_t threads, std::index_sequence<Index...>) {
    for (size_t thread = 0; thread < threads; thread++) {
        simulated_thread = thread;
        Kernel(from_word<Arguments>(words[Index])...);
    }
}

template <auto Kernel, class... Arguments> void run_threads(void *words, size_t threads) {
    run_unpacked<Kernel, Arguments...>(static_cast<const uint64_t *>(words), threads,
                                       std::index_sequence_for<Arguments...>());
}

template <auto Kernel, class... Arguments>
cudaError_t cudaLaunchSimulated(unsigned blocks, unsigned threads, cudaStream_t stream,
                                Arguments... arguments) {
    uint64_t words[] = {to_word(arguments)...};
    static const sim_kernel kernel = {kernel_name(reinterpret_cast<void *>(Kernel)),
                                      run_threads<Kernel, Arguments...>, sizeof words};
    void *argument = words;
    return cudaLaunchKernel(static_cast<const void *>(&kernel), dim3(blocks), dim3(threads),
                            &argument, 0, stream);
}

#endif
