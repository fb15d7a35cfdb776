#include "analyze/model/profile.h"

#include "analyze/base/clean_text.h"
#include "analyze/base/numbered.h"
#include "analyze/base/strings.h"

#include <ctype.h>
#include <stdlib.h>

#define S TABLE_STRINGS
#define N TABLE_NONE
#define KEY(type) .key_size = sizeof(struct type)
#define VALUES(type) .values_size = sizeof(type)
#define COLUMN(type, member) [offsetof(struct type, member) / sizeof(uint64_t)]
#define CELL_SCHEMA                                                                               \
    {                                                                                             \
        KEY(cell), VALUES(struct cell_values),                                                    \
            .references = {TABLE_ALLOCATIONS, TABLE_INSTANCES, TABLE_REGIONS, S, TABLE_STACKS, N, \
                           TABLE_DEVICES},                                                        \
            .merges = {                                                                           \
                [DIRECTION_COUNT + METRIC_ROUND_TRIPS] = MERGE_MAX                                \
            }                                                                                     \
    }
#define SETTING_SCHEMA                                                                   \
    {                                                                                    \
        KEY(setting), VALUES(uint64_t), .required = 1, .references = {S, S}, .merges = { \
            MERGE_MIN                                                                    \
        }                                                                                \
    }

/* Summaries store columns by position: add them at the end. */
static const struct schema schemas[TABLE_COUNT] = {
    [TABLE_FRAMES] = {KEY(frame), .required = 1 << 4, .references = {S, S, N, S, S}},
    [TABLE_STACKS] = {KEY(stack), .required = 1 << 1, .references = {TABLE_STACKS, TABLE_FRAMES}},
    [TABLE_REGIONS] = {KEY(region), .required = 1 << 1, .references = {TABLE_REGIONS, S}},
    [TABLE_PROCESSES] = {KEY(process), VALUES(struct process_values),
                         .references = {N, N, S, N, S, S, N, S, N, N, S},
                         .merges = {MERGE_SUM, MERGE_MAX, MERGE_MAX, MERGE_OR, MERGE_OR, MERGE_OR,
                                    MERGE_MAX, MERGE_MAX, MERGE_OR,
                                    COLUMN(process_values, visible_devices) = MERGE_MAX,
                                    COLUMN(process_values, traits) = MERGE_OR,
                                    COLUMN(process_values, exit_status) = MERGE_MAX,
                                    COLUMN(process_values, measured_times) = MERGE_OR}},
    [TABLE_DEVICES] = {KEY(device), VALUES(struct device_values), .references = {S, S},
                       .merges = {MERGE_MIN, MERGE_MAX, MERGE_OR}},
    [TABLE_DEVICE_USERS] = {KEY(device_user), .required = 3,
                            .references = {TABLE_DEVICES, TABLE_PROCESSES}},
    [TABLE_ALLOCATIONS] = {KEY(allocation), VALUES(struct allocation_values), .required = 1,
                           .references = {S, S, N, TABLE_STACKS, S},
                           .merges = {MERGE_MAX, MERGE_SUM, MERGE_SUM, MERGE_OR, MERGE_OR, MERGE_OR,
                                      MERGE_OR, COLUMN(allocation_values, seniority) = MERGE_MAX}},
    [TABLE_INSTANCES] = {KEY(instance_key), VALUES(struct instance_values), .required = 5,
                         .references = {TABLE_PROCESSES, N, TABLE_ALLOCATIONS},
                         .merges = {MERGE_MAX, MERGE_MAX}},
    [TABLE_CELLS] = CELL_SCHEMA,
    [TABLE_RANK_CELLS] = CELL_SCHEMA,
    [TABLE_FACTS] = {KEY(fact_key), VALUES(struct tally), .required = 1,
                     .references = {TABLE_ALLOCATIONS, N, TABLE_REGIONS, S, TABLE_STACKS, S,
                                    TABLE_DEVICES, TABLE_ALLOCATIONS},
                     .merges = TALLY_MERGES},
    [TABLE_TRAFFIC] = {KEY(traffic_key), VALUES(struct tally), .required = 1,
                       .references = {TABLE_ALLOCATIONS, N, N, N, N, TABLE_REGIONS, S, TABLE_STACKS,
                                      TABLE_STACKS, S, TABLE_DEVICES},
                       .merges = TALLY_MERGES},
    [TABLE_ROOMS] = {KEY(room_key), VALUES(struct room_values), .references = {TABLE_STACKS},
                     .merges = {MERGE_MAX, MERGE_MAX, MERGE_MAX, MERGE_MAX, MERGE_MAX, MERGE_MAX,
                                MERGE_MAX, MERGE_MAX}},
    [TABLE_NOTES] = {KEY(note), VALUES(uint64_t), .references = {S, S, S, S, TABLE_PROCESSES}},
    [TABLE_METADATA] = SETTING_SCHEMA,
    [TABLE_PROPERTIES] = SETTING_SCHEMA,
    [TABLE_SOURCES] = {KEY(source_file), VALUES(uint64_t), .required = 7,
                       .references = {S, S, S, S}, .merges = {MERGE_MIN}},
    [TABLE_PRESENCES] = {KEY(presence), .references = {TABLE_REGIONS, S, TABLE_DEVICES}},
    [TABLE_RANGES] = {KEY(range_key), VALUES(struct range_values), .required = 1,
                      .references = {TABLE_ALLOCATIONS}, .merges = {MERGE_MAX, MERGE_SUM}},
};

void profile_init(struct profile *profile, uint32_t dimensions) {
    *profile =
        (struct profile){.dimensions = dimensions, .roles = allocate(1, sizeof *profile->roles)};
    for (enum table table = 0; table < TABLE_COUNT; table++)
        relation_init(&profile->tables[table], &schemas[table]);
}

void profile_finish(struct profile *profile) {
    interner_finish(&profile->strings);
    free(profile->roles ? profile->roles->known.items : NULL);
    free(profile->roles);
    free(profile->settled_rows);
    for (enum table table = 0; table < TABLE_COUNT && profile->tables[table].schema; table++)
        relation_finish(&profile->tables[table]);
}

struct relation profile_take_table(struct profile *profile, enum table table) {
    const struct relation old = profile->tables[table];
    relation_init(&profile->tables[table], old.schema);
    return old;
}

uint32_t profile_add_text(struct profile *profile, const char *text, size_t length) {
    if (length == 0)
        return 0;
    struct buffer clean = {0};
    buffer_add_utf8(&clean, text, length);
    const uint32_t id = interner_add(&profile->strings, clean.data);
    buffer_finish(&clean);
    return id;
}

uint32_t profile_add_string(struct profile *profile, const char *string) {
    return string ? profile_add_text(profile, string, strlen(string)) : 0;
}

uint32_t profile_region_name(struct profile *profile, const char *name) {
    if (!profile->folds_regions)
        return profile_add_string(profile, name);
    struct buffer folded = {0};
    buffer_add_without_numbers(&folded, name);
    const uint32_t id = profile_add_string(profile, folded.data);
    buffer_finish(&folded);
    return id;
}

void profile_add_cell(struct profile *profile, enum table table, struct cell cell,
                      const struct cell_values *values) {
    if (table == TABLE_RANK_CELLS && profile->dimensions & DIMENSION(RANK))
        return;
    cell = cell_keeping(cell, DIMENSION(ALLOCATION) |
                                  (table == TABLE_CELLS ? profile->dimensions : DIMENSION(RANK)));
    profile_add(profile, table, &cell, values);
}

void profile_add_note(struct profile *profile, uint32_t process, const char *code, const char *text,
                      uint64_t amount, const char *unit, const char *file) {
    const struct note note = {profile_add_string(profile, code), profile_add_string(profile, text),
                              profile_add_string(profile, unit), profile_add_string(profile, file),
                              process};
    profile_add(profile, TABLE_NOTES, &note, &amount);
}

/* strverscmp is slow over the long folders that paths share, so it starts where they differ. */
static int compare_naturally(const char *a, const char *b) {
    size_t same = 0;
    while (a[same] && a[same] == b[same])
        same++;
    while (same > 0 && isdigit((unsigned char)a[same - 1]))
        same--;
    return strverscmp(a + same, b + same);
}

int profile_compare(const struct profile *profile, enum table table, uint32_t a, uint32_t b) {
    if (a == b || a == 0 || b == 0 || table == TABLE_NONE)
        return COMPARE(a, b);
    if (table == TABLE_STRINGS)
        return compare_naturally(profile_string(profile, a), profile_string(profile, b));
    const uint32_t *const a_key = profile_key(profile, table, a);
    const uint32_t *const b_key = profile_key(profile, table, b);
    int order = 0;
    for (size_t i = 0; order == 0 && i < schemas[table].key_size / sizeof *a_key; i++)
        order = profile_compare(profile, schemas[table].references[i], a_key[i], b_key[i]);
    return order;
}

const char *profile_setting(const struct profile *profile, enum table table, const char *key) {
    const uint32_t key_id = interner_find(&profile->strings, key);
    const struct setting *best = NULL;
    uint64_t best_rank = 0;
    for (uint32_t id = 1; key_id && id <= profile_count(profile, table); id++) {
        const struct setting *const setting = profile_key(profile, table, id);
        if (setting->key != key_id)
            continue;
        uint64_t rank;
        profile_values(profile, table, id, &rank);
        if (!best || rank < best_rank ||
            (rank == best_rank && profile_compare(profile, S, setting->value, best->value) < 0)) {
            best = setting;
            best_rank = rank;
        }
    }
    return best ? or_empty(profile_string(profile, best->value)) : NULL;
}

const char *dimension_name(enum dimension dimension) {
    static const char *const names[DIMENSION_COUNT] = {"allocation", "instance", "region", "kernel",
                                                       "stack",      "line",     "cause",  "device",
                                                       "rank",       "thread"};
    return names[dimension];
}

const char *memory_kind_name(enum memory_kind kind) {
    static const char *const names[] = {"managed",  "static",       "system",
                                        "inferred", "unattributed", "pinned"};
    return names[kind < COUNT_OF(names) ? kind : KIND_MANAGED];
}
