/* Chunks of bytes put away for later. Past a few MiB they go to a nameless file in TMPDIR, or stay
 * in memory where that cannot be written. */
#ifndef UM_BASE_SHELF_H
#define UM_BASE_SHELF_H

#include "analyze/base/memory.h"

#include <stdbool.h>
#include <stdint.h>

struct shelved {
    char *bytes; /* NULL where they are in the file */
    uint64_t offset;
    size_t size;
};

/* Zeroed is empty. */
struct shelf {
    VECTOR(struct shelved) chunks;
    size_t memory_size;
    bool has_tried_file;
    int file;
    uint64_t file_size;
};

/* Copies the bytes into the next of `chunks`. */
void shelf_put(struct shelf *shelf, const char *bytes, size_t size);

/* A chunk's bytes. Those in the file are read into `*room`, which the caller frees. */
const char *shelf_get(const struct shelf *shelf, size_t index, char **room);

void shelf_finish(struct shelf *shelf);

#endif
