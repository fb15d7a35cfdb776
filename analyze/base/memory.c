#include "analyze/base/memory.h"

#include "analyze/base/failure.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

_Noreturn void out_of_resources(const char *cause) {
    fprintf(stderr, "um-report: %s\n", cause);
    exit(EXIT_BAD_INPUT);
}

enum { LARGE_BYTES = 8 << 20 };

/* Large tables are read at random, which is much quicker in huge pages. */
static void *checked(void *memory, size_t bytes) {
    if (!memory)
        out_of_resources("out of memory");
    if (bytes >= LARGE_BYTES) {
        const size_t before = (uintptr_t)memory % (size_t)getpagesize();
        madvise((char *)memory - before, before + bytes, MADV_HUGEPAGE);
    }
    return memory;
}

void *allocate(size_t count, size_t size) {
    return checked(calloc(MAX(count, 1), size), count * size);
}

void *reallocate(void *memory, size_t count, size_t size) {
    return checked(reallocarray(memory, MAX(count, 1), size), count * size);
}

char *copy_text(const char *text, size_t length) {
    char *const copy = allocate(length + 1, 1);
    memcpy(copy, text, length);
    return copy;
}

char *copy_string(const char *string) {
    return copy_text(string, strlen(string));
}

void *vector_grow(void *items, size_t *capacity, size_t item_size) {
    *capacity += *capacity / 2 + 4;
    return reallocate(items, *capacity, item_size);
}

void sort(void *items, size_t count, size_t size,
          int (*compare)(const void *, const void *, void *), const void *context) {
    const char *const bytes = items;
    size_t sorted = 1;
    while (sorted < count &&
           compare(bytes + (sorted - 1) * size, bytes + sorted * size, (void *)context) <= 0)
        sorted++;
    if (sorted < count)
        qsort_r(items, count, size, compare, (void *)context);
}
