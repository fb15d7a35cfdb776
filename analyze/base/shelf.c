#include "analyze/base/shelf.h"

#include "analyze/base/buffer.h"

#include <stdlib.h>
#include <unistd.h>

enum { IN_MEMORY_BYTES = 4 << 20 };

static FILE *open_nameless(void) {
    const char *const folder = getenv("TMPDIR");
    struct buffer path = {0};
    buffer_printf(&path, "%s/um-report-XXXXXX", folder && *folder ? folder : "/tmp");
    const int file = mkstemp(path.data);
    if (file >= 0)
        unlink(path.data);
    buffer_finish(&path);
    return file >= 0 ? fdopen(file, "w+") : NULL;
}

void shelf_put(struct shelf *shelf, const char *bytes, size_t size) {
    struct shelved chunk = {NULL, shelf->file_size, size};
    if (shelf->memory_size >= IN_MEMORY_BYTES && !shelf->has_tried_file) {
        shelf->file = open_nameless();
        shelf->has_tried_file = true;
    }
    if (shelf->file &&
        pwrite(fileno(shelf->file), bytes, size, (off_t)chunk.offset) == (ssize_t)size) {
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
    if (pread(fileno(shelf->file), *room, chunk->size, (off_t)chunk->offset) !=
        (ssize_t)chunk->size)
        out_of_resources("cannot read back its file in TMPDIR");
    return *room;
}

void shelf_finish(struct shelf *shelf) {
    for (size_t i = 0; i < shelf->chunks.count; i++)
        free(shelf->chunks.items[i].bytes);
    free(shelf->chunks.items);
    if (shelf->file)
        fclose(shelf->file);
    *shelf = (struct shelf){0};
}
