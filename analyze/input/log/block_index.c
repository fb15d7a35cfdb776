#include "analyze/input/log/block_index.h"

#include "lib/format/events.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Deflate cannot do better, so a header that claims more is not worth allocating for. */
enum { BEST_COMPRESSION_RATIO = 1032, SEARCH_WINDOW = 1 << 16 };

static bool read_exactly(int file, uint8_t *out, size_t size, uint64_t offset) {
    while (size > 0) {
        const ssize_t got = pread(file, out, size, (off_t)offset);
        if (got <= 0)
            return false;
        out += got;
        size -= (size_t)got;
        offset += (uint64_t)got;
    }
    return true;
}

/* Moves *offset to the next intact block header. */
static bool find_header(int file, uint64_t file_size, uint64_t *offset,
                        struct um_block_header *header) {
    uint8_t window[SEARCH_WINDOW];
    for (size_t want = UM_BLOCK_HEADER_SIZE; *offset + UM_BLOCK_HEADER_SIZE <= file_size;
         want = sizeof window) {
        const size_t size = MIN(want, file_size - *offset);
        if (!read_exactly(file, window, size, *offset))
            return false;
        for (size_t i = 0; i + UM_BLOCK_HEADER_SIZE <= size; i++, ++*offset) {
            if (window[i] == UM_BLOCK_MAGIC[0] && um_block_header_get(window + i, header))
                return true;
        }
    }
    return false;
}

/* Names are written after the end marker before that is cancelled, and a kill can come between. */
static bool is_unfinished_naming(int file, uint64_t offset, uint64_t size, uint64_t sequence) {
    enum { KNOWN_BYTES = 12 }; /* a header's magic, stream and sequence number */
    uint8_t expected[UM_BLOCK_HEADER_SIZE];
    uint8_t found[KNOWN_BYTES];
    um_block_header_put(expected, &(struct um_block_header){.stream = UM_STREAM_META,
                                                            .sequence = (uint32_t)sequence});
    size = MIN(size, sizeof found);
    return read_exactly(file, found, size, offset) && memcmp(found, expected, size) == 0;
}

static void scan(struct block_index *index, int file, uint64_t file_size) {
    uint64_t next = UM_FILE_HEADER_SIZE;
    uint64_t offset = next;
    uint64_t sequence = 0;
    struct um_block_header header;
    while (!index->has_end && find_header(file, file_size, &offset, &header)) {
        const uint64_t stored_at = offset + UM_BLOCK_HEADER_SIZE;
        if (header.stored_size > file_size - stored_at)
            return;
        const bool is_repeat = header.sequence < sequence;
        const uint64_t missing = is_repeat ? 1 : header.sequence - sequence;
        index->damaged_blocks += MAX(missing, (uint64_t)(offset != next));
        next = offset = stored_at + header.stored_size;
        if (is_repeat)
            continue;
        sequence = (uint64_t)header.sequence + 1;
        if (header.stream == UM_STREAM_END)
            index->has_end = true;
        else
            VECTOR_PUSH(&index->blocks, (struct block_entry){header, stored_at});
    }
    /* Less than a header is what a cut leaves; anything else should have been a block. */
    const uint64_t rest = file_size - next;
    if (index->has_end ? rest > 0 && !is_unfinished_naming(file, next, rest, sequence)
                       : rest >= UM_BLOCK_HEADER_SIZE)
        index->damaged_blocks++;
}

bool block_index_init(struct block_index *index, int file, uint32_t newest_version,
                      struct failure *failure) {
    *index = (struct block_index){0};
    struct stat status;
    if (fstat(file, &status) != 0)
        return FAIL(failure, "%s", strerror(errno));
    uint8_t header[UM_FILE_HEADER_SIZE];
    if (!read_exactly(file, header, sizeof header, 0))
        return FAIL(failure, "truncated inside its header; it holds no data");
    if (!um_file_header_get(header, &index->version) || index->version == 0)
        return FAIL(failure, "its header is corrupt");
    if (index->version > newest_version)
        return FAIL(failure, "has format version %u, and this um-report reads up to %u; upgrade it",
                    index->version, newest_version);
    scan(index, file, (uint64_t)status.st_size);
    return true;
}

void block_index_finish(struct block_index *index) {
    free(index->blocks.items);
    *index = (struct block_index){0};
}

uint8_t *block_load(int file, const struct block_entry *block) {
    const struct um_block_header *const header = &block->header;
    if (header->raw_size / BEST_COMPRESSION_RATIO > header->stored_size)
        return NULL;
    uint8_t *const stored = reallocate(NULL, header->stored_size, 1);
    uint8_t *raw = reallocate(NULL, header->raw_size, 1);
    if (!read_exactly(file, stored, header->stored_size, block->offset) ||
        !um_block_inflate(header, stored, raw)) {
        free(raw);
        raw = NULL;
    }
    free(stored);
    return raw;
}
