/* What the awkward hosts share. Their stdout must be the same with and without the collector. */
#ifndef UM_TESTS_HOST_H
#define UM_TESTS_HOST_H

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

#define REQUIRE(condition)                                                          \
    do {                                                                            \
        if (!(condition)) {                                                         \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
            _Exit(99);                                                              \
        }                                                                           \
    } while (0)

enum { HOST_BYTES = 64 << 10 };

/* HOST_BYTES of managed memory. */
char *host_allocate(void);

/* In an NVTX range of this name, moves one new allocation to the GPU and back, and frees it. */
void host_work(const char *name);

/* The same calls without touching the memory from the host; safe in many threads at once. */
void host_calls(const char *name);

/* Prints errno after NVTX calls, dlerror, signal handlers and masks, and the free descriptors. */
void host_print_state(void);

/* Waits until the test has made this file. */
void host_wait_for(const char *path);

#ifdef __cplusplus
}
#endif

#endif
