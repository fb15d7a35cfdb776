/* The framing of a log: the file header and the block headers. See docs/dev/log-format.md. */
#ifndef UM_FORMAT_BLOCK_H
#define UM_FORMAT_BLOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UM_LOG_MAGIC "\x89UMLOG\r\n"
#define UM_BLOCK_MAGIC "UMBK"

enum {
    UM_LOG_VERSION = 1, /* raised only by a change that older readers cannot skip */
    UM_FILE_MAGIC_SIZE = 8,
    UM_FILE_HEADER_SIZE = 16,
    UM_BLOCK_MAGIC_SIZE = 4,
    UM_BLOCK_HEADER_SIZE = 44,
    UM_BLOCK_SIZE_MAX = 16 << 20,
};

struct um_block_header {
    uint8_t stream;
    uint32_t sequence; /* counts from 0, so that a missing block shows */
    uint32_t raw_size;
    uint32_t stored_size;
    uint64_t first_time;
    uint64_t last_time;
    uint32_t stored_crc;
};

void um_file_header_put(uint8_t out[UM_FILE_HEADER_SIZE], const char *magic, uint32_t version);

/* Fails on a wrong CRC. The caller has compared the magic. */
bool um_file_header_get(const uint8_t in[UM_FILE_HEADER_SIZE], uint32_t *version);

void um_block_header_put(uint8_t out[UM_BLOCK_HEADER_SIZE], const struct um_block_header *header);

/* Fails on a wrong magic or CRC, and on sizes past UM_BLOCK_SIZE_MAX. */
bool um_block_header_get(const uint8_t in[UM_BLOCK_HEADER_SIZE], struct um_block_header *header);

/* Checks the stored bytes and inflates them into header->raw_size bytes at `raw`. */
bool um_block_inflate(const struct um_block_header *header, const uint8_t *stored, uint8_t *raw);

uint32_t um_crc(const uint8_t *bytes, size_t size);

#endif
