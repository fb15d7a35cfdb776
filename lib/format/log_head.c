#include "lib/format/log_head.h"

#include "lib/format/block.h"
#include "lib/format/record.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void copy_cut(char out[UM_HEAD_TEXT_BYTES], struct um_text text) {
    snprintf(out, UM_HEAD_TEXT_BYTES, "%.*s", (int)text.length, text.length ? text.data : "");
}

static bool is_text(struct um_text text, const char *string) {
    return text.length == strlen(string) && memcmp(text.data, string, text.length) == 0;
}

static bool read_records(const uint8_t *raw, const struct um_block_header *header,
                         struct um_log_head *head) {
    struct um_decoder decoder;
    um_decoder_init(&decoder, header, raw);
    bool has_process = false, is_collectors = false;
    for (struct um_event event; um_records_decode(&decoder, &event, 1) > 0;) {
        if (event.type == UM_EVENT_NOTE && is_collectors)
            head->is_stand_in |= is_text(event.note.code, UM_NOTE_UNREAD_INPUT);
        if (event.type != UM_EVENT_PROCESS)
            continue;
        has_process = true;
        is_collectors = event.process.origin == UM_ORIGIN_COLLECTOR;
        head->start_time = event.time;
        head->pid = event.process.pid;
        head->rank = event.process.rank;
        head->ranks = event.process.ranks;
        head->launch = event.process.launch;
        head->origin = event.process.origin;
        copy_cut(head->run, event.process.run);
        copy_cut(head->host, event.process.host);
        copy_cut(head->command, event.process.command);
    }
    return has_process;
}

static bool read_block(int file, off_t offset, const struct um_block_header *header,
                       struct um_log_head *head) {
    uint8_t *const stored = malloc((size_t)header->stored_size + header->raw_size + 1);
    const bool has_process =
        stored &&
        pread(file, stored, header->stored_size, offset) == (ssize_t)header->stored_size &&
        um_block_inflate(header, stored, stored + header->stored_size) &&
        read_records(stored + header->stored_size, header, head);
    free(stored);
    return has_process;
}

static bool read_header(int file, off_t offset, struct um_block_header *header) {
    uint8_t bytes[UM_BLOCK_HEADER_SIZE];
    return pread(file, bytes, sizeof bytes, offset) == sizeof bytes &&
           um_block_header_get(bytes, header);
}

static bool read_file(int file, struct um_log_head *head) {
    char magic[UM_FILE_MAGIC_SIZE];
    if (pread(file, magic, sizeof magic, 0) != sizeof magic ||
        memcmp(magic, UM_LOG_MAGIC, sizeof magic) != 0)
        return false;
    struct um_block_header header;
    head->has_end = read_header(file, lseek(file, 0, SEEK_END) - UM_BLOCK_HEADER_SIZE, &header) &&
                    header.stream == UM_STREAM_END;
    for (off_t offset = UM_FILE_HEADER_SIZE; read_header(file, offset, &header);
         offset += header.stored_size) {
        offset += UM_BLOCK_HEADER_SIZE;
        if (header.stream == UM_STREAM_META && read_block(file, offset, &header, head))
            return true;
    }
    return false;
}

bool um_log_head_read(const char *path, struct um_log_head *head) {
    *head = (struct um_log_head){0};
    const int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return false;
    const bool is_read = read_file(file, head);
    close(file);
    return is_read;
}
