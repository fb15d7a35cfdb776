// Every way to get host memory, for --system-memory. It tells the test of each block to be tracked.
#include "tests/node/host.h"
#include "tests/sim/sim.h"

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <malloc.h>
#include <new>
#include <string>
#include <sys/mman.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

namespace {

template <typename T> T *keep(T *block) {
    asm volatile("" : : "r"(block) : "memory");
    return block;
}

char *map(size_t bytes, int protection = PROT_READ | PROT_WRITE) {
    void *block = mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(block != MAP_FAILED);
    return static_cast<char *>(block);
}

void use_c_allocator() {
    free(TELL("malloc", malloc(2 * MIB), 2 * MIB));
    free(TELL("calloc", calloc(3, MIB), 3 * MIB));
    free(TELL("aligned_alloc", aligned_alloc(256, 4 * MIB), 4 * MIB));
    free(TELL("memalign", memalign(256, 5 * MIB), 5 * MIB));
    free(TELL("valloc", valloc(6 * MIB), 6 * MIB));
    void *block = nullptr;
    free(TELL("posix_memalign", posix_memalign(&block, 64, MIB) ? nullptr : block, MIB));
    block = TELL("realloc-from-small", realloc(keep(malloc(100)), 7 * MIB), 7 * MIB);
    block = TELL("realloc", realloc(block, 64 * MIB), 64 * MIB);
    free(keep(realloc(block, 100)));
    free(keep(malloc(MIB - 1)));
}

void use_operators() {
    operator delete(TELL("new", operator new(8 * MIB), 8 * MIB));
    delete[] static_cast<char *>(TELL("new[]", new char[9 * MIB], 9 * MIB));
    operator delete(TELL("nothrow", operator new(10 * MIB, std::nothrow), 10 * MIB));
    const std::align_val_t alignment{128};
    operator delete(TELL("aligned", operator new(11 * MIB, alignment), 11 * MIB), alignment);
}

void use_mappings() {
    char *whole = static_cast<char *>(TELL("mmap", map(12 * MIB), 12 * MIB));
    munmap(whole + 2 * MIB, MIB);
    munmap(TELL("mmap-below-hole", whole, 2 * MIB), 2 * MIB);
    TELL("mmap-above-hole", whole + 3 * MIB, 9 * MIB);
    void *moved = mremap(whole + 3 * MIB, 9 * MIB, 13 * MIB, MREMAP_MAYMOVE);
    munmap(TELL("mremap", moved, 13 * MIB), 13 * MIB);
    munmap(map(14 * MIB, PROT_NONE), 14 * MIB);
}

// An allocator maps large chunks for these, which are not the program's blocks.
void use_small_blocks() {
    std::vector<std::string> texts(4000, std::string(4000, 'x'));
    keep(texts.data());
}

void use_cuda() {
    void *managed = nullptr;
    void *device = nullptr;
    REQUIRE(cudaMallocManaged(&managed, 16 * MIB) == cudaSuccess);
    REQUIRE(cudaMalloc(&device, 16 * MIB) == cudaSuccess);
    REQUIRE(cudaSimTouch(managed, 16 * MIB, nullptr) == cudaSuccess);
    REQUIRE(cudaFree(managed) == cudaSuccess && cudaFree(device) == cudaSuccess);
}

void use_everything() {
    free(keep(malloc(15 * MIB)));
    void *early = TELL("before-cuda", malloc(17 * MIB), 17 * MIB);
    start_cuda();
    use_c_allocator();
    use_operators();
    use_mappings();
    use_small_blocks();
    use_cuda();
    sim_emit(1, early, 2 * MIB, 5);
    free(early);
}

void fail_to_allocate() {
    start_cuda();
    const volatile size_t too_much = SIZE_MAX / 4;
    errno = EDOM;
    void *block = keep(malloc(2 * MIB));
    REQUIRE(errno == EDOM);
    REQUIRE(!keep(realloc(block, too_much)) && errno == ENOMEM); // NOLINT: it does fail
    REQUIRE(!keep(operator new(too_much, std::nothrow)));        // NOLINT: it does fail
    try {
        operator delete(keep(operator new(too_much)));
    } catch (const std::bad_alloc &) {
        TELL("survivor", keep(block), 2 * MIB);
    }
}

void churn() {
    const auto work = [] {
        for (int i = 0; i < 500; i++)
            free(keep(malloc(MIB)));
    };
    start_cuda();
    std::thread first(work), second(work);
    for (int i = 0; i < 5; i++) {
        if (fork() == 0) {
            work();
            _exit(0);
        }
        int status = 1;
        REQUIRE(wait(&status) > 0 && status == 0);
    }
    first.join();
    second.join();
}

void leave_on_host() {
    start_cuda();
    char *half = static_cast<char *>(TELL("half-touched", map(32 * MIB), 32 * MIB));
    memset(half, 1, 16 * MIB);
    mprotect(half + 16 * MIB, 16 * MIB, PROT_READ); // no huge page spans the border
    await_sweep();
}

} // namespace

int main(int count, char **arguments) {
    REQUIRE(count == 2);
    const std::string scenario = arguments[1];
    if (scenario == "everything")
        use_everything();
    else if (scenario == "failures")
        fail_to_allocate();
    else if (scenario == "churn")
        churn();
    else if (scenario == "residency")
        leave_on_host();
    else
        use_c_allocator();
}
