#include "lib/format/log_writer.h"

#include "lib/format/block.h"
#include "lib/format/record.h"

#include <stdlib.h>
#include <zlib.h>

enum {
    BLOCK_FULL = 128 << 10,
    RAW_CAPACITY = BLOCK_FULL + UM_RECORD_MAX,
    STORED_CAPACITY = RAW_CAPACITY + RAW_CAPACITY / 8,
};

struct open_block {
    struct um_codec codec;
    uint64_t first_time;
    size_t size;
    uint8_t raw[RAW_CAPACITY];
};

struct um_log_writer {
    um_log_sink *sink;
    void *context;
    z_stream deflater;
    int level;
    uint32_t sequence;
    bool has_failed;
    struct open_block blocks[UM_STREAM_COUNT];
    uint8_t out[UM_BLOCK_HEADER_SIZE + STORED_CAPACITY];
};

struct um_log_writer *um_log_writer_resume(um_log_sink *sink, void *context, int level,
                                           uint32_t sequence) {
    struct um_log_writer *const writer = calloc(1, sizeof *writer);
    if (!writer)
        return NULL;
    writer->level = level;
    writer->sink = sink;
    writer->context = context;
    writer->sequence = sequence;
    if (deflateInit(&writer->deflater, level) != Z_OK) {
        um_log_writer_destroy(writer);
        return NULL;
    }
    return writer;
}

struct um_log_writer *um_log_writer_create(um_log_sink *sink, void *context, int level) {
    struct um_log_writer *const writer = um_log_writer_resume(sink, context, level, 0);
    uint8_t header[UM_FILE_HEADER_SIZE];
    um_file_header_put(header, UM_LOG_MAGIC, UM_LOG_VERSION);
    if (writer && !sink(context, header, sizeof header)) {
        um_log_writer_destroy(writer);
        return NULL;
    }
    return writer;
}

void um_log_writer_destroy(struct um_log_writer *writer) {
    if (writer)
        deflateEnd(&writer->deflater);
    free(writer);
}

void um_log_writer_set_level(struct um_log_writer *writer, int level) {
    writer->level = level;
}

static void emit(struct um_log_writer *writer, struct um_block_header header) {
    header.sequence = writer->sequence++;
    header.stored_crc = um_crc(writer->out + UM_BLOCK_HEADER_SIZE, header.stored_size);
    um_block_header_put(writer->out, &header);
    writer->has_failed =
        writer->has_failed ||
        !writer->sink(writer->context, writer->out, UM_BLOCK_HEADER_SIZE + header.stored_size);
}

static void seal(struct um_log_writer *writer, enum um_stream stream) {
    struct open_block *const block = &writer->blocks[stream];
    if (block->size == 0)
        return;
    z_stream *const deflater = &writer->deflater;
    deflateReset(deflater);
    deflater->next_out = writer->out + UM_BLOCK_HEADER_SIZE;
    deflater->avail_out = STORED_CAPACITY;
    deflateParams(deflater, writer->level, Z_DEFAULT_STRATEGY);
    deflater->next_in = block->raw;
    deflater->avail_in = (uInt)block->size;
    if (deflate(deflater, Z_FINISH) != Z_STREAM_END)
        writer->has_failed = true;
    emit(writer, (struct um_block_header){.stream = (uint8_t)stream,
                                          .raw_size = (uint32_t)block->size,
                                          .stored_size = (uint32_t)deflater->total_out,
                                          .first_time = block->first_time,
                                          .last_time = block->codec.time});
    block->size = 0;
}

bool um_log_writer_append(struct um_log_writer *writer, const struct um_event *event) {
    const enum um_stream stream = um_event_stream(event->type);
    struct open_block *const block = &writer->blocks[stream];
    const bool is_early =
        block->size > 0 && stream != UM_STREAM_META && event->time < block->codec.time;
    if (block->size >= BLOCK_FULL || is_early) {
        seal(writer, UM_STREAM_META);
        seal(writer, stream);
    }
    if (block->size == 0) {
        block->codec = (struct um_codec){.time = event->time};
        block->first_time = event->time;
    }
    block->size =
        (size_t)(um_record_encode(&block->codec, event, block->raw + block->size) - block->raw);
    return !writer->has_failed;
}

bool um_log_writer_flush(struct um_log_writer *writer) {
    for (enum um_stream stream = UM_STREAM_META; stream < UM_STREAM_COUNT; stream++)
        seal(writer, stream);
    return !writer->has_failed;
}

bool um_log_writer_end(struct um_log_writer *writer, uint64_t time) {
    um_log_writer_flush(writer);
    emit(writer,
         (struct um_block_header){.stream = UM_STREAM_END, .first_time = time, .last_time = time});
    return !writer->has_failed;
}
