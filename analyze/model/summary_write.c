#include "analyze/model/summary.h"

#include "analyze/base/buffer.h"
#include "analyze/input/files/input_kind.h"
#include "analyze/model/run.h"
#include "lib/format/block.h"
#include "lib/format/events.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { BLOCK_FULL = 1 << 20 };

struct writer {
    FILE *out;
    const struct profile *profile;
    uint32_t *file_ids[TABLE_COUNT]; /* by profile id; 0 for a row that nothing refers to */
    uint32_t sequence;
    struct buffer raw;
};

static size_t key_columns(const struct profile *profile, enum table table) {
    return profile->tables[table].schema->key_size / sizeof(uint32_t);
}

/* Rows refer to earlier ones, so one walk backwards finds all that are needed. */
static void mark_needed(struct writer *writer) {
    const struct profile *const profile = writer->profile;
    for (enum table table = TABLE_COUNT - 1; table > TABLE_STRINGS; table--) {
        for (uint32_t id = profile_count(profile, table); id > 0; id--) {
            writer->file_ids[table][id] |= table >= TABLE_PROCESSES;
            const uint32_t *const key = profile_key(profile, table, id);
            for (size_t i = 0; writer->file_ids[table][id] && i < key_columns(profile, table);
                 i++) {
                const enum table reference = profile->tables[table].schema->references[i];
                if (reference != TABLE_NONE && key[i] != 0)
                    writer->file_ids[reference][key[i]] = 1;
            }
        }
    }
}

static void write_block(struct writer *writer, uint8_t section) {
    uLongf size = compressBound(writer->raw.size);
    uint8_t *const block = allocate(UM_BLOCK_HEADER_SIZE + size, 1);
    uint8_t *const stored = block + UM_BLOCK_HEADER_SIZE;
    if (section == UM_STREAM_END ||
        compress(stored, &size, (const Bytef *)writer->raw.data, writer->raw.size) != Z_OK)
        size = 0;
    um_block_header_put(block, &(struct um_block_header){.stream = section,
                                                         .sequence = writer->sequence++,
                                                         .raw_size = (uint32_t)writer->raw.size,
                                                         .stored_size = (uint32_t)size,
                                                         .stored_crc = um_crc(stored, size)});
    fwrite(block, 1, UM_BLOCK_HEADER_SIZE + size, writer->out);
    free(block);
    buffer_truncate(&writer->raw, 0);
}

static void add_row(struct writer *writer, enum table table, uint32_t id) {
    const struct profile *const profile = writer->profile;
    if (table == TABLE_STRINGS) {
        buffer_add_varint(&writer->raw, strlen(profile_string(profile, id)));
        buffer_add(&writer->raw, profile_string(profile, id));
        return;
    }
    const struct schema *const schema = profile->tables[table].schema;
    const size_t value_columns = schema->values_size / sizeof(uint64_t);
    if (writer->raw.size == 0) {
        buffer_add_varint(&writer->raw, key_columns(profile, table));
        buffer_add_varint(&writer->raw, value_columns);
    }
    const uint32_t *const key = profile_key(profile, table, id);
    for (size_t i = 0; i < key_columns(profile, table); i++)
        buffer_add_varint(&writer->raw, schema->references[i] == TABLE_NONE
                                            ? key[i]
                                            : writer->file_ids[schema->references[i]][key[i]]);
    uint64_t values[VALUE_COLUMNS_MAX];
    if (value_columns > 0)
        profile_values(profile, table, id, values);
    for (size_t i = 0; i < value_columns; i++)
        buffer_add_varint(&writer->raw, values[i]);
}

static void write_table(struct writer *writer, enum table table) {
    uint32_t *const ids = sorted_ids(writer->profile, table);
    uint32_t written = 0;
    for (uint32_t i = 0; i < profile_count(writer->profile, table); i++) {
        if (writer->file_ids[table][ids[i]] == 0)
            continue;
        writer->file_ids[table][ids[i]] = ++written;
        add_row(writer, table, ids[i]);
        if (writer->raw.size >= BLOCK_FULL)
            write_block(writer, table);
    }
    if (writer->raw.size > 0)
        write_block(writer, table);
    free(ids);
}

void summary_write(FILE *out, const struct profile *profile) {
    struct writer writer = {.out = out, .profile = profile};
    uint8_t header[UM_FILE_HEADER_SIZE];
    um_file_header_put(header, SUMMARY_MAGIC, SUMMARY_VERSION);
    fwrite(header, 1, sizeof header, out);
    for (enum table table = 0; table < TABLE_COUNT; table++)
        writer.file_ids[table] = allocate(profile_count(profile, table) + 1, sizeof(uint32_t));
    mark_needed(&writer);
    for (enum table table = TABLE_STRINGS; table < TABLE_COUNT; table++)
        write_table(&writer, table);
    write_block(&writer, UM_STREAM_END);
    for (enum table table = 0; table < TABLE_COUNT; table++)
        free(writer.file_ids[table]);
    buffer_finish(&writer.raw);
}
