#include "analyze/model/merge.h"

#include <stdlib.h>
#include <string.h>

void merger_add_string(struct merger *merger, const char *text, size_t length) {
    const uint32_t id = profile_add_text(merger->target, text, length);
    VECTOR_PUSH(&merger->rows[TABLE_STRINGS], (struct merged_row){id, 0});
}

bool merger_add_row(struct merger *merger, enum table table, const uint32_t *key,
                    const uint64_t *values) {
    const struct schema *const schema = merger->target->tables[table].schema;
    uint32_t ours[KEY_COLUMNS_MAX] = {0};
    struct merged_row row = {.depth = 1};
    for (size_t i = 0; i < schema->key_size / sizeof *key; i++) {
        const enum table reference = schema->references[i];
        ours[i] = key[i];
        if (reference != TABLE_NONE && key[i] != 0) {
            if (key[i] > merger->rows[reference].count)
                return false;
            const struct merged_row *const other = &merger->rows[reference].items[key[i] - 1];
            ours[i] = other->id;
            row.depth += reference == table ? other->depth : 0;
        }
        if (ours[i] == 0 && schema->required >> i & 1)
            return false;
    }
    if (row.depth > (table == TABLE_REGIONS ? REGION_DEPTH_MAX : STACK_DEPTH_MAX))
        return false;

    if (table == TABLE_REGIONS && merger->target->folds_regions) {
        uint32_t *const name = &ours[offsetof(struct region, name) / sizeof *ours];
        *name = profile_region_name(merger->target, profile_string(merger->target, *name));
    }
    if (table == TABLE_CELLS || table == TABLE_RANK_CELLS) {
        struct cell cell;
        struct cell_values figures;
        memcpy(&cell, ours, sizeof cell);
        memcpy(&figures, values, sizeof figures);
        profile_add_cell(merger->target, table, cell, &figures);
    } else {
        row.id = profile_add(merger->target, table, ours, values);
        VECTOR_PUSH(&merger->rows[table], row);
    }
    return true;
}

void merger_finish(struct merger *merger) {
    for (enum table table = 0; table < TABLE_COUNT; table++)
        free(merger->rows[table].items);
}

void profile_merge(struct profile *target, const struct profile *source) {
    struct merger merger = {.target = target};
    for (uint32_t id = 1; id <= profile_count(source, TABLE_STRINGS); id++)
        merger_add_string(&merger, profile_string(source, id), strlen(profile_string(source, id)));
    for (enum table table = TABLE_STRINGS + 1; table < TABLE_COUNT; table++) {
        for (uint32_t id = 1; id <= profile_count(source, table); id++) {
            uint64_t values[VALUE_COLUMNS_MAX];
            if (source->tables[table].schema->values_size > 0)
                profile_values(source, table, id, values);
            merger_add_row(&merger, table, profile_key(source, table, id), values);
        }
    }
    merger_finish(&merger);
}
