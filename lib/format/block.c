#include "lib/format/block.h"

#include "lib/format/varint.h"

#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

uint32_t um_crc(const uint8_t *bytes, size_t size) {
    return (uint32_t)crc32_z(0, bytes, size);
}

static void seal(uint8_t *header, size_t size) {
    um_word_put(header + size - 4, um_crc(header, size - 4), 4);
}

static bool is_sealed(const uint8_t *header, size_t size) {
    return um_word_get(header + size - 4, 4) == um_crc(header, size - 4);
}

void um_file_header_put(uint8_t out[UM_FILE_HEADER_SIZE], const char *magic, uint32_t version) {
    memcpy(out, magic, UM_FILE_MAGIC_SIZE);
    um_word_put(out + 8, version, 4);
    seal(out, UM_FILE_HEADER_SIZE);
}

bool um_file_header_get(const uint8_t in[UM_FILE_HEADER_SIZE], uint32_t *version) {
    *version = (uint32_t)um_word_get(in + 8, 4);
    return is_sealed(in, UM_FILE_HEADER_SIZE);
}

void um_block_header_put(uint8_t out[UM_BLOCK_HEADER_SIZE], const struct um_block_header *header) {
    static const uint8_t magic[UM_BLOCK_MAGIC_SIZE] = UM_BLOCK_MAGIC;
    memcpy(out, magic, sizeof magic);
    um_word_put(out + 4, header->stream, 4);
    um_word_put(out + 8, header->sequence, 4);
    um_word_put(out + 12, header->raw_size, 4);
    um_word_put(out + 16, header->stored_size, 4);
    um_word_put(out + 20, header->first_time, 8);
    um_word_put(out + 28, header->last_time, 8);
    um_word_put(out + 36, header->stored_crc, 4);
    seal(out, UM_BLOCK_HEADER_SIZE);
}

bool um_block_header_get(const uint8_t in[UM_BLOCK_HEADER_SIZE], struct um_block_header *header) {
    if (memcmp(in, UM_BLOCK_MAGIC, UM_BLOCK_MAGIC_SIZE) != 0 ||
        !is_sealed(in, UM_BLOCK_HEADER_SIZE))
        return false;
    *header = (struct um_block_header){
        .stream = in[4],
        .sequence = (uint32_t)um_word_get(in + 8, 4),
        .raw_size = (uint32_t)um_word_get(in + 12, 4),
        .stored_size = (uint32_t)um_word_get(in + 16, 4),
        .first_time = um_word_get(in + 20, 8),
        .last_time = um_word_get(in + 28, 8),
        .stored_crc = (uint32_t)um_word_get(in + 36, 4),
    };
    return header->raw_size <= UM_BLOCK_SIZE_MAX && header->stored_size <= UM_BLOCK_SIZE_MAX;
}

bool um_block_inflate(const struct um_block_header *header, const uint8_t *stored, uint8_t *raw) {
    z_stream stream = {
        .next_in = stored, .avail_in = header->stored_size, .avail_out = header->raw_size};
    stream.next_out = raw;
    if (um_crc(stored, header->stored_size) != header->stored_crc || inflateInit(&stream) != Z_OK)
        return false;
    /* After the CRC, zlib's own checksum would only cost time. */
    inflateValidate(&stream, 0);
    const bool is_whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out == 0;
    inflateEnd(&stream);
    return is_whole;
}
