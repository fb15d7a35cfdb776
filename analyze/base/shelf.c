#include "analyze/base/shelf.h"

#include "analyze/base/scratch.h"

#include <stdlib.h>
#include <unistd.h>

enum { IN_MEMORY_BYTES = 4 << 20 };

static bool has_file(const struct shelf *shelf) {
    return shelf->has_tried_file && shelf->file >= 0;
}

void shelf_put(struct shelf *shelf, const char *bytes, size_t size) {
    struct shelved chunk = {NULL, shelf->file_size, size};
    if (shelf->memory_size >= IN_MEMORY_BYTES && !shelf->has_tried_file) {
        shelf->file = scratch_open();
        shelf->has_tried_file = true;
    }
    if (has_file(shelf) && pwrite(shelf->file, bytes, size, (off_t)chunk.offset) == (ssize_t)size) {
        shelf->file_size += size;
    } else {
        chunk.bytes = copy_text(bytes, size);
        shelf->memory_size += size;
    }
    VECTOR_PUSH(&shelf->chunks, chunk);
}

const char *shelf_get(const struct shelf *shelf, size_t index, char **room) {
    const struct shelved *const chunk = &shelf->chunks.items[index];
    if (chunk->bytes)
        return chunk->bytes;
    *room = reallocate(*room, chunk->size, 1);
    if (pread(shelf->file, *room, chunk->size, (off_t)chunk->offset) != (ssize_t)chunk->size)
        out_of_resources("cannot read back its file in TMPDIR");
    return *room;
}

void shelf_finish(struct shelf *shelf) {
    for (size_t i = 0; i < shelf->chunks.count; i++)
        free(shelf->chunks.items[i].bytes);
    free(shelf->chunks.items);
    if (has_file(shelf))
        close(shelf->file);
    *shelf = (struct shelf){0};
}
