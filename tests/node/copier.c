/* A library that `faults` loads after sampling has begun. */
#include <string.h>

int copy_in_library(const char *source, size_t bytes) {
    char copy[256];
    memcpy(copy, source, bytes); /* in-library */
    __asm__ volatile("" : : "r"(copy) : "memory");
    return copy[0];
}
