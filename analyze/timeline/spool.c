/* Each observation is stored as its differences from the last one of the same kind: a mask of the
 * fields that changed, and then a varint for each of those. */
#include "analyze/timeline/spool.h"

#include <stdlib.h>

enum { CHUNK_SIZE = 1 << 20 };

/* The fields that change most often come first, which keeps the mask's varint short. */
/* clang-format off */
#define FIELDS(F)                                                                             \
    F(start) F(end) F(address) F(bytes) F(stall_ns) F(copy_ns) F(cell.cause) F(instance)      \
    F(direction) F(repeat) F(position)                                                        \
    F(cell.region) F(cell.kernel) F(cell.device) F(cell.thread) F(cell.allocation) F(name)    \
    F(depth) F(stream) F(host_bytes) F(gpu_bytes) F(process)
/* clang-format on */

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
    if (spool->open_chunk.size >= CHUNK_SIZE) {
        shelf_put(&spool->shelf, spool->open_chunk.data, spool->open_chunk.size);
        buffer_truncate(&spool->open_chunk, 0);
    }
}

void spool_finish(struct spool *spool) {
    shelf_finish(&spool->shelf);
    buffer_finish(&spool->open_chunk);
}

static void load_chunk(struct spool_reader *reader) {
    const struct spool *const spool = reader->spool;
    const char *bytes = buffer_string(&spool->open_chunk);
    size_t size = spool->open_chunk.size;
    if (reader->next_chunk < spool->shelf.chunks.count) {
        size = spool->shelf.chunks.items[reader->next_chunk].size;
        bytes = shelf_get(&spool->shelf, reader->next_chunk, &reader->loaded);
    }
    reader->next_chunk++;
    reader->cursor =
        (struct um_cursor){(const uint8_t *)bytes, (const uint8_t *)bytes + size, false};
}

bool spool_read(struct spool_reader *reader, struct observation *seen) {
    while (reader->cursor.next == reader->cursor.end) {
        if (reader->next_chunk > reader->spool->shelf.chunks.count)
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
