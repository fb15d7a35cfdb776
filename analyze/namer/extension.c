#include "analyze/namer/extension.h"

#include "analyze/input/log/block_index.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

static bool collect(void *buffer, const uint8_t *bytes, size_t size) {
    buffer_append(buffer, bytes, size);
    return true;
}

bool extension_init(struct extension *extension, int file) {
    struct block_index index;
    struct failure failure;
    const bool is_sound = block_index_init(&index, file, UM_LOG_VERSION, &failure) &&
                          index.damaged_blocks == 0 && index.blocks.count > 0;
    *extension = (struct extension){.file = file, .has_end = index.has_end};
    for (size_t i = 0; i < index.blocks.count; i++) {
        const struct block_entry *const block = &index.blocks.items[i];
        extension->offset = block->offset + block->header.stored_size;
        extension->sequence = block->header.sequence + 1;
        extension->time = MAX(extension->time, block->header.last_time);
    }
    block_index_finish(&index);
    if (is_sound)
        extension->writer = um_log_writer_resume(collect, &extension->bytes, Z_DEFAULT_COMPRESSION,
                                                 extension->sequence + extension->has_end);
    return extension->writer;
}

void extension_finish(struct extension *extension) {
    um_log_writer_destroy(extension->writer);
    buffer_finish(&extension->bytes);
}

void extension_add(struct extension *extension, struct um_event event) {
    event.time = extension->time;
    um_log_writer_append(extension->writer, &event);
}

static bool write_at(int file, uint64_t offset, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t written =
            pwrite(file, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (written <= 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

static bool cancel_old_end(const struct extension *extension) {
    uint8_t header[UM_BLOCK_HEADER_SIZE];
    um_block_header_put(header, &(struct um_block_header){.stream = UM_STREAM_PADDING,
                                                          .sequence = extension->sequence});
    return write_at(extension->file, extension->offset, header, sizeof header);
}

/* A log without an end marker may stop inside a block. No reader can use that block, so it is cut
 * off. */
bool extension_write(struct extension *extension, uint64_t max_size, struct failure *failure) {
    um_log_writer_flush(extension->writer);
    if (extension->bytes.size == 0)
        return true;
    if (extension->has_end)
        um_log_writer_end(extension->writer, extension->time);
    const uint64_t start = extension->offset + (extension->has_end ? UM_BLOCK_HEADER_SIZE : 0);
    if (max_size && start + extension->bytes.size > max_size)
        return FAIL(failure, "they do not fit within --max-size");
    if (ftruncate(extension->file, (off_t)start) == 0 &&
        write_at(extension->file, start, extension->bytes.data, extension->bytes.size) &&
        (!extension->has_end || cancel_old_end(extension)))
        return true;
    const int error = errno;
    const bool is_restored = ftruncate(extension->file, (off_t)start) == 0;
    return FAIL(failure, "%s", strerror(is_restored ? error : errno));
}
