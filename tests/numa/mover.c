/* Moves pages between the host's node and the one that stands for the GPU's memory. */
#include "tests/node/host.h"
#include "tests/sim/sim.h"

#include <linux/mempolicy.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { HOST_NODE = 0, GPU_NODE = 1 };

/* With a guard on each side, so that numa_maps tells the arrays apart. */
static char *reserve(size_t bytes) {
    char *room = mmap(NULL, bytes + 2 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(room != MAP_FAILED);
    return room + MIB;
}

static char *fill(char *array, size_t bytes) {
    REQUIRE(array != MAP_FAILED);
    madvise(array, bytes, MADV_NOHUGEPAGE);
    return memset(array, 1, bytes);
}

/* A macro, so that each array has a site and a row of its own. */
#define MAKE_ARRAY(bytes)                                      \
    fill(mmap(reserve(bytes), bytes, PROT_READ | PROT_WRITE,   \
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0), \
         bytes)

static void move(char *start, size_t bytes, int node) {
    const unsigned long nodes = 1UL << node;
    REQUIRE(syscall(SYS_mbind, start, bytes, MPOL_BIND, &nodes, 8 * sizeof nodes,
                    MPOL_MF_MOVE | MPOL_MF_STRICT) == 0);
}

static void await_between_kernels(void *data) {
    for (int i = 0; i < 2; i++) {
        REQUIRE(cudaSimTouch(data, MIB, 0) == cudaSuccess);
        REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
        await_sweep();
    }
}

/* Each array has a size of its own, by which the test knows it. */
int main(void) {
    char *stays = MAKE_ARRAY(16 * MIB);
    char *goes = MAKE_ARRAY(18 * MIB);
    char *returns = MAKE_ARRAY(8 * MIB);
    char *striped = MAKE_ARRAY(12 * MIB);
    for (size_t block = 0; block < 12 * MIB; block += 2 * MIB)
        move(striped + block, 5 * MIB / 8, GPU_NODE);
    start_cuda();
    await_sweep();
    move(goes, 18 * MIB, GPU_NODE);
    move(returns, 8 * MIB, GPU_NODE);
    await_between_kernels(stays);
    move(returns, 8 * MIB, HOST_NODE);
    await_sweep();
    return 0;
}
