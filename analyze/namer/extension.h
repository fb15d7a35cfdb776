/* Adds definitions to a log whose writer has gone. At every moment the log reads as it did before,
 * or as it does afterwards; see docs/dev/log-format.md. */
#ifndef UM_NAMER_EXTENSION_H
#define UM_NAMER_EXTENSION_H

#include "analyze/base/buffer.h"
#include "analyze/base/failure.h"
#include "lib/format/log_writer.h"

struct extension {
    int file;
    bool has_end;
    uint64_t offset;   /* after the last whole block, apart from the end marker */
    uint32_t sequence; /* of the block that is due there */
    uint64_t time;     /* the log's last, so that its duration stays the same */
    struct um_log_writer *writer;
    struct buffer bytes;
};

/* Fails on a log that is damaged or empty, and then needs no finish. */
bool extension_init(struct extension *extension, int file);
void extension_finish(struct extension *extension);

void extension_add(struct extension *extension, struct um_event event);

/* `max_size` is 0 for any. */
bool extension_write(struct extension *extension, uint64_t max_size, struct failure *failure);

#endif
