// Frees managed memory after the exit handlers of CUDA and of the collector.
#include "tests/hosts/host.h"

#include <cuda_runtime_api.h>
#include <nvtx3/nvToolsExt.h>

namespace {
struct owner {
    char *data = nullptr;
    ~owner() {
        nvtxMarkA("static destructor");
        printf("late free: %d\n", cudaFree(data));
    }
} global;

__attribute__((destructor)) void last_of_all() {
    nvtxMarkA("ELF destructor");
}
} // namespace

int main() {
    global.data = host_allocate();
    host_work("main");
    host_print_state();
}
