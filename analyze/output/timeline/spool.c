#include "analyze/output/timeline/spool.h"

#include "analyze/base/failure.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CHUNK_SIZE = 1 << 20, CHUNKS_IN_MEMORY = 4 };

/* Those that change most often come first, which keeps the mask of changes short. */
/* clang-format off */
#define FIELDS(F)                                                                             \
    F(start) F(end) F(address) F(bytes) F(stall_ns) F(cell.cause) F(instance) F(direction)    \
    F(cell.region) F(cell.kernel) F(cell.device) F(cell.thread) F(cell.allocation) F(name)    \
    F(depth) F(stream) F(is_async) F(host_bytes) F(gpu_bytes) F(process)
/* clang-format on */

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

static void close_chunk(struct spool *spool) {
    struct spool_chunk chunk = {NULL, spool->file_size, spool->open_chunk.size};
    if (spool->chunks.count == CHUNKS_IN_MEMORY)
        spool->file = open_nameless();
    if (spool->file && pwrite(fileno(spool->file), spool->open_chunk.data, chunk.size,
                              (off_t)chunk.offset) == (ssize_t)chunk.size)
        spool->file_size += chunk.size;
    else
        chunk.bytes = buffer_release(&spool->open_chunk);
    buffer_truncate(&spool->open_chunk, 0);
    VECTOR_PUSH(&spool->chunks, chunk);
}

void spool_add(struct spool *spool, const struct observation *seen) {
#define GET_FIELD(field) seen->field,
    const uint64_t values[SPOOL_FIELDS] = {FIELDS(GET_FIELD)};
    uint64_t *const previous = spool->previous[seen->kind];
    uint32_t changes = 0;
    for (unsigned i = 0; i < SPOOL_FIELDS; i++)
        changes |= (uint32_t)(values[i] != previous[i]) << i;
    uint8_t record[(SPOOL_FIELDS + 2) * UM_VARINT_MAX];
    uint8_t *end = um_varint_put(um_varint_put(record, seen->kind), changes);
    for (; changes; changes &= changes - 1) {
        const int i = __builtin_ctz(changes);
        end = um_varint_put(end, um_zigzag(values[i] - previous[i]));
        previous[i] = values[i];
    }
    buffer_append(&spool->open_chunk, record, (size_t)(end - record));
    if (spool->open_chunk.size >= CHUNK_SIZE)
        close_chunk(spool);
}

void spool_finish(struct spool *spool) {
    for (size_t i = 0; i < spool->chunks.count; i++)
        free(spool->chunks.items[i].bytes);
    free(spool->chunks.items);
    buffer_finish(&spool->open_chunk);
    if (spool->file)
        fclose(spool->file);
}

static void load_chunk(struct spool_reader *reader) {
    const struct spool *const spool = reader->spool;
    const char *bytes = buffer_string(&spool->open_chunk);
    size_t size = spool->open_chunk.size;
    if (reader->next_chunk < spool->chunks.count) {
        const struct spool_chunk *const chunk = &spool->chunks.items[reader->next_chunk];
        size = chunk->size;
        bytes = chunk->bytes;
        if (!bytes) {
            bytes = reader->loaded = reallocate(reader->loaded, size, 1);
            if (pread(fileno(spool->file), reader->loaded, size, (off_t)chunk->offset) !=
                (ssize_t)size) {
                fprintf(stderr, "um-report: cannot read back its file in TMPDIR: %s\n",
                        strerror(errno));
                exit(EXIT_BAD_INPUT);
            }
        }
    }
    reader->next_chunk++;
    reader->cursor =
        (struct um_cursor){(const uint8_t *)bytes, (const uint8_t *)bytes + size, false};
}

bool spool_read(struct spool_reader *reader, struct observation *seen) {
    while (reader->cursor.next == reader->cursor.end) {
        if (reader->next_chunk > reader->spool->chunks.count)
            return false;
        load_chunk(reader);
    }
    *seen = (struct observation){.kind = um_varint_get(&reader->cursor) % SPOOL_KINDS};
    uint64_t *value = reader->previous[seen->kind];
    uint64_t changes = um_varint_get(&reader->cursor) & ((1U << SPOOL_FIELDS) - 1);
    for (; changes; changes &= changes - 1)
        value[__builtin_ctzll(changes)] += um_unzigzag(um_varint_get(&reader->cursor));
#define SET_FIELD(field) seen->field = (__typeof__(seen->field))*value++;
    FIELDS(SET_FIELD)
    return true;
}

void spool_reader_finish(struct spool_reader *reader) {
    free(reader->loaded);
}
