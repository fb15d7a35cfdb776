#include "analyze/model/summary.h"

#include "analyze/input/log/block_index.h"
#include "analyze/model/merge.h"
#include "analyze/model/summary_format_1.h"
#include "lib/format/varint.h"

#include <stdlib.h>

enum { COLUMNS_MAX = 1024 };

static uint64_t take(struct um_cursor *in) {
    in->is_malformed |= in->next >= in->end;
    return um_varint_get(in);
}

static bool read_strings(struct merger *merger, struct um_cursor *in) {
    while (in->next < in->end) {
        const uint64_t length = take(in);
        if (in->is_malformed || length > (size_t)(in->end - in->next))
            return false;
        merger_add_string(merger, (const char *)in->next, length);
        in->next += length;
    }
    return true;
}

/* Columns that this version lacks are skipped, and those that the file lacks are 0. */
static bool read_rows(struct merger *merger, enum table table, struct um_cursor *in) {
    const uint64_t key_columns = take(in);
    const uint64_t value_columns = take(in);
    if (key_columns == 0 || key_columns > COLUMNS_MAX || value_columns > COLUMNS_MAX)
        return false;
    while (in->next < in->end) {
        uint32_t key[KEY_COLUMNS_MAX + 1] = {0};
        uint64_t values[VALUE_COLUMNS_MAX + 1] = {0};
        for (size_t i = 0; i < key_columns; i++)
            key[MIN(i, KEY_COLUMNS_MAX)] = (uint32_t)take(in);
        for (size_t i = 0; i < value_columns; i++)
            values[MIN(i, VALUE_COLUMNS_MAX)] = take(in);
        if (in->is_malformed || !merger_add_row(merger, table, key, values))
            return false;
    }
    return true;
}

static bool read_block(struct merger *merger, int file, const struct block_entry *block) {
    uint8_t *const raw = block_load(file, block);
    if (!raw)
        return false;
    struct um_cursor in = {raw, raw + block->header.raw_size, false};
    const enum table table = block->header.stream;
    bool is_fine = true;
    if (table == TABLE_STRINGS)
        is_fine = read_strings(merger, &in);
    else if (table > TABLE_STRINGS && table < TABLE_COUNT)
        is_fine = read_rows(merger, table, &in);
    free(raw);
    return is_fine;
}

bool summary_read(struct profile *profile, int file, struct failure *failure) {
    struct block_index index;
    if (!block_index_init(&index, file, SUMMARY_VERSION, failure))
        return false;
    struct profile old;
    profile_init(&old, SUMMARY_DIMENSIONS);
    struct merger merger = {.target = index.version == 1 ? &old : profile};
    bool is_fine = index.has_end && index.damaged_blocks == 0;
    for (size_t i = 0; is_fine && i < index.blocks.count; i++)
        is_fine = read_block(&merger, file, &index.blocks.items[i]);
    if (!is_fine)
        failure_set(failure, "the summary is %s; copy it again, or make it again from the logs",
                    index.has_end || index.damaged_blocks > 0 ? "corrupt" : "truncated");
    if (is_fine && index.version == 1) {
        convert_format_1(&old);
        profile_merge(profile, &old);
    }
    profile_finish(&old);
    merger_finish(&merger);
    block_index_finish(&index);
    return is_fine;
}
