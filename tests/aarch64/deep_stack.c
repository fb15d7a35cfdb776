/* Uses CUDA under 20 frames. Prints whether return addresses are really signed, how many frames
 * libunwind finds there, and the page size. */
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

enum { BYTES = 1 << 20, FRAMES_MAX = 64, ADDRESS_BITS = 48 };

static int (*libunwind_backtrace)(void **pcs, int capacity);
static bool is_signed;

#define FRAME __attribute__((noinline, noclone)) static void

FRAME allocate(void) {
    void *data = NULL, *pcs[FRAMES_MAX];
    if (cudaMallocManaged(&data, BYTES, cudaMemAttachGlobal) == cudaSuccess)
        cudaMemset(data, 1, BYTES);
    cudaDeviceSynchronize();
    const int frames = libunwind_backtrace ? libunwind_backtrace(pcs, FRAMES_MAX) : -1;
    printf("{\"libunwind_frames\": %d, ", frames);
}

/* A signature is a few bits and can be 0, so every frame has a look at its own. */
#define LEVEL(number, callee)                                               \
    FRAME level_##number(void) {                                            \
        callee();                                                           \
        const volatile uint64_t *const record = __builtin_frame_address(0); \
        is_signed |= record[1] >> ADDRESS_BITS != 0;                        \
    }
#define FIVE_LEVELS(a, b, c, d, e, callee) \
    LEVEL(a, callee)                       \
    LEVEL(b, level_##a) LEVEL(c, level_##b) LEVEL(d, level_##c) LEVEL(e, level_##d)

FIVE_LEVELS(20, 19, 18, 17, 16, allocate)
FIVE_LEVELS(15, 14, 13, 12, 11, level_16)
FIVE_LEVELS(10, 9, 8, 7, 6, level_11)
FIVE_LEVELS(5, 4, 3, 2, 1, level_6)

int main(int count, char **words) {
    if (count > 1)
        libunwind_backtrace = dlsym(dlopen(words[1], RTLD_NOW), "unw_backtrace");
    level_1();
    printf("\"is_signed\": %d, \"page_size\": %ld}\n", is_signed, sysconf(_SC_PAGESIZE));
}
