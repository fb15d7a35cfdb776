// Its lines are found by the comments that mark them.
#include "tests/sim/sim.h"

#include <dlfcn.h>

#ifndef PADDING
#define PADDING 0
#endif

namespace mesh {

inline __attribute__((always_inline)) char *make_field(size_t bytes) {
    void *data = nullptr;
    cudaMallocManaged(&data, bytes, cudaMemAttachGlobal); // LINE allocate
    return static_cast<char *>(data);
}

inline __attribute__((always_inline)) void poke(volatile char *data) {
    *data = 1; // LINE poke
}

template <typename T> __attribute__((noinline)) void relax(T *data, size_t bytes) {
    poke(data);                   // LINE relax
    cudaSimTouch(data, bytes, 0); // LINE launch
    cudaDeviceSynchronize();
}

} // namespace mesh

int main(int count, char **arguments) {
    const size_t bytes = (1 << 20) + PADDING;
    char *const field = mesh::make_field(bytes);
    mesh::relax(field, bytes); // LINE main
    for (int i = 1; i < count; i++) {
        void *const plugin = dlopen(arguments[i], RTLD_NOW);
        reinterpret_cast<int (*)(size_t)>(dlsym(plugin, "use_memory"))(bytes << i);
        dlclose(plugin);
    }
    return 0;
}
