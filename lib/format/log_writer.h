/* Turns events into the bytes of a log. One thread at a time may use a writer. */
#ifndef UM_FORMAT_LOG_WRITER_H
#define UM_FORMAT_LOG_WRITER_H

#include "lib/format/events.h"

#include <stdbool.h>

struct um_log_writer;

/* Takes the file header or one whole block. After it fails, the writer's calls all fail. */
typedef bool um_log_sink(void *context, const uint8_t *bytes, size_t size);

/* `level` is zlib's. Returns NULL when memory runs out or the sink refuses the file header. */
struct um_log_writer *um_log_writer_create(um_log_sink *sink, void *context, int level);

/* The same for blocks that follow those of an existing log, so it writes no file header. */
struct um_log_writer *um_log_writer_resume(um_log_sink *sink, void *context, int level,
                                           uint32_t sequence);
void um_log_writer_destroy(struct um_log_writer *writer);

/* Takes effect from the next block. */
void um_log_writer_set_level(struct um_log_writer *writer, int level);

/* An event earlier than the last of its stream starts a new block, so sort batches first.
 * Definitions reach the sink before any block that was filled after them. */
bool um_log_writer_append(struct um_log_writer *writer, const struct um_event *event);

bool um_log_writer_flush(struct um_log_writer *writer);

/* Flushes and writes the end marker. */
bool um_log_writer_end(struct um_log_writer *writer, uint64_t time);

#endif
