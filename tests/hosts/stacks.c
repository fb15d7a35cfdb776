/* Reports Views from many stacks, again and again. Each label is the stack as glibc walks it. */
#include <alloca.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { DEPTH = 20, ROUNDS = 4, PATHS = 16, FRAMES_MAX = 64 };

struct space {
    char name[64];
};

static void (*allocate_data)(struct space, const char *label, const void *data, uint64_t size);

#define FRAME __attribute__((noinline, noclone)) static
#define NO_TAIL_CALL(tag) __asm__ volatile("" : : "i"(tag))

FRAME void report(void) {
    void *pcs[FRAMES_MAX];
    char label[FRAMES_MAX * 20] = "";
    const int count = backtrace(pcs, FRAMES_MAX);
    for (int i = 0, length = 0; i < count; i++)
        length += snprintf(label + length, sizeof label - length, "%lx ", (unsigned long)pcs[i]);
    allocate_data((struct space){"Host"}, label, label, 1);
    NO_TAIL_CALL(0);
}

static void descend(unsigned depth, unsigned path);

/* Two functions with frames of one size: the stack pointer cannot tell paths apart. */
FRAME void left(unsigned depth, unsigned path) {
    descend(depth, path);
    NO_TAIL_CALL(1);
}

FRAME void right(unsigned depth, unsigned path) {
    descend(depth, path);
    NO_TAIL_CALL(2);
}

FRAME void descend(unsigned depth, unsigned path) {
    if (depth == 0)
        report();
    else
        (path & 1 ? left : right)(depth - 2, path >> 1);
    NO_TAIL_CALL(3);
}

/* A larger frame here and a shorter path below can end at the same stack pointer. */
FRAME void with_room(size_t bytes, unsigned depth) {
    char *const room = alloca(bytes);
    __asm__ volatile("" : : "r"(room) : "memory");
    descend(depth, 0);
    NO_TAIL_CALL(4);
}

FRAME void in_room(size_t bytes) {
    char *const room = alloca(bytes);
    __asm__ volatile("" : : "r"(room) : "memory");
    report();
    NO_TAIL_CALL(5);
}

FRAME void below_padding(size_t bytes) {
    char padding[128];
    __asm__ volatile("" : : "r"(padding) : "memory");
    in_room(bytes);
    NO_TAIL_CALL(6);
}

/* Called from one line, in_room's unused room still holds the return addresses of below_padding. */
FRAME void over_stale_frames(size_t bytes) {
    static void (*const volatile callees[])(size_t) = {below_padding, below_padding, in_room};
    for (volatile int i = 0; i < 3; i++)
        callees[i](i < 2 ? 16 : bytes);
}

static void on_signal(int number) {
    descend(2, (unsigned)number);
}

int main(void) {
    void *const tool = dlopen(getenv("KOKKOS_TOOLS_LIBS"), RTLD_NOW);
    void (*const init)(int, uint64_t, uint32_t, void *) = dlsym(tool, "kokkosp_init_library");
    allocate_data = dlsym(tool, "kokkosp_allocate_data");
    init(0, 0, 0, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        for (unsigned path = 0; path < PATHS; path++)
            descend(DEPTH, path * 67);
        for (unsigned step = 0; step < 48; step++)
            with_room(16 + step % 16 * 16, step / 16 * 2);
        for (size_t bytes = 128; bytes < 384; bytes += 16)
            over_stale_frames(bytes);
        raise(SIGUSR1);
    }
}
