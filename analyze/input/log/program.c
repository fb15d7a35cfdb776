#include "analyze/input/log/program.h"

#include "lib/format/record.h"

#include <stdlib.h>
#include <string.h>

static size_t end_of_word(struct um_text text, size_t at) {
    while (at < text.length && text.data[at] != ' ')
        at++;
    return at;
}

/* How much of the command's start is the end of this path, or some of its folders. */
static size_t bytes_shared(struct um_text command, struct um_text path) {
    size_t start = 0, shared = 0;
    while (start < command.length && (command.data[start] == '.' || command.data[start] == '/'))
        start++;
    for (size_t first = 1; first < path.length; first++) {
        if (path.data[first - 1] != '/')
            continue;
        for (size_t i = start, k = first;
             i < command.length && k < path.length && command.data[i] == path.data[k]; i++, k++) {
            if (path.data[k] == '/' ||
                (k + 1 == path.length && (i + 1 == command.length || command.data[i + 1] == ' ')))
                shared = MAX(shared, i + 1);
        }
    }
    return shared;
}

/* Returns whether the block lists binaries. The first such block has the program's own. */
static bool compare_modules(struct um_text command, int file, const struct block_entry *block,
                            size_t *shared) {
    uint8_t *const raw = block_load(file, block);
    if (!raw)
        return false;
    struct um_decoder decoder;
    um_decoder_init(&decoder, &block->header, raw);
    bool has_modules = false;
    for (struct um_event event; um_records_decode(&decoder, &event, 1) > 0;) {
        if (event.type != UM_EVENT_MODULE)
            continue;
        has_modules = true;
        const size_t bytes = bytes_shared(command, event.module.path);
        *shared = MAX(*shared, bytes);
    }
    free(raw);
    return has_modules;
}

uint32_t program_bytes_of(const struct um_process *process, int file,
                          const struct block_index *index) {
    const struct um_text command = process->command;
    /* An import's command is the name of its trace. */
    if (process->origin != UM_ORIGIN_COLLECTOR || end_of_word(command, 0) == command.length)
        return (uint32_t)command.length;
    if (process->program_bytes > 0)
        return (uint32_t)MIN(process->program_bytes, command.length);
    size_t shared = 0;
    for (size_t i = 0; i < index->blocks.count; i++) {
        const struct block_entry *const block = &index->blocks.items[i];
        if (block->header.stream == UM_STREAM_META &&
            compare_modules(command, file, block, &shared))
            break;
    }
    return (uint32_t)end_of_word(command, shared);
}
