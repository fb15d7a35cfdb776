/* In a merged profile, each call path that allocates is a row. Here, named paths are joined by
 * name, site and kind. The unnamed paths of each site are split into arrays by callers.c, and each
 * array is named after the line that tells it apart. Every table that refers to allocations is then
 * rebuilt with the new ids, which merges the joined rows' figures. */
#include "analyze/model/rows.h"

#include "analyze/base/buffer.h"
#include "analyze/base/map.h"
#include "analyze/base/strings.h"
#include "analyze/model/callers.h"
#include "analyze/model/site.h"

#include <stdlib.h>
#include <string.h>

struct paths {
    VECTOR(struct allocation_path) all;
};

/* Paths that become one row. The first path holds the row's key. */
struct row {
    struct allocation_path *paths;
    size_t count;
};

/* --skip-frames can move a site outwards, even in a summary. */
static struct allocation_path path_of(const struct profile *profile, uint32_t id) {
    struct allocation_path path = {
        id, *(const struct allocation *)profile_key(profile, TABLE_ALLOCATIONS, id), .group = 1};
    const bool is_unnamed = is_named_by_line(&path.key);
    if (is_unnamed || profile->skipped_frames)
        path.at = stack_from_location(profile, path.key.stack, path.key.site);
    if (path.at != 0 && profile->skipped_frames) {
        path_skip_libraries(profile, &path);
        path.key.site = path.line;
    }
    if (is_unnamed) {
        path.key.name = 0;
        path.key.twin = MAX(path.key.twin, 1);
    }
    return path;
}

static int compare_sites(const void *left, const void *right, void *context) {
    (void)context;
    const struct allocation *const a = &((const struct allocation_path *)left)->key;
    const struct allocation *const b = &((const struct allocation_path *)right)->key;
    if (a->name != b->name)
        return COMPARE(a->name, b->name);
    return a->site != b->site ? COMPARE(a->site, b->site) : COMPARE(a->kind, b->kind);
}

static int compare_rows(const void *left, const void *right, void *context) {
    const struct allocation_path *const a = left;
    const struct allocation_path *const b = right;
    const int order = compare_sites(a, b, context);
    if (order != 0)
        return order;
    return a->group != b->group ? COMPARE(a->group, b->group) : COMPARE(a->key.twin, b->key.twin);
}

static size_t run_end(const struct paths *paths, size_t first,
                      int (*compare)(const void *, const void *, void *)) {
    size_t end = first + 1;
    while (end < paths->all.count &&
           compare(&paths->all.items[first], &paths->all.items[end], NULL) == 0)
        end++;
    return end;
}

/* A row shows the stack that made most of its instances. */
static uint32_t main_stack_of(const struct profile *profile, struct row row) {
    uint32_t best = row.paths[0].key.stack;
    uint64_t most = 0;
    for (size_t i = 0; i < row.count && row.count > 1; i++) {
        const uint32_t stack = row.paths[i].key.stack;
        struct allocation_values values;
        profile_values(profile, TABLE_ALLOCATIONS, row.paths[i].id, &values);
        if (stack != 0 && (values.instances > most ||
                           (values.instances == most &&
                            profile_compare(profile, TABLE_STACKS, stack, best) < 0))) {
            best = stack;
            most = values.instances;
        }
    }
    return best;
}

static int compare_unnamed(const void *left, const void *right, void *profile) {
    const struct allocation *const a = &((const struct row *)left)->paths->key;
    const struct allocation *const b = &((const struct row *)right)->paths->key;
    if (a->name != b->name)
        return COMPARE(a->name, b->name);
    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    int order = profile_compare(profile, TABLE_STRINGS, a->caller, b->caller);
    order = order ? order : profile_compare(profile, TABLE_STRINGS, a->site, b->site);
    order = order ? order : profile_compare(profile, TABLE_STACKS, a->stack, b->stack);
    return order ? order : COMPARE(a->twin, b->twin);
}

/* Names each row after its line or function. Rows with equal names are numbered from the second
 * on. */
static void name_rows(struct profile *profile, struct row *rows, size_t count) {
    struct buffer name = {0};
    for (size_t i = 0; i < count; i++) {
        struct allocation *const key = &rows[i].paths->key;
        buffer_truncate(&name, 0);
        buffer_add_line_name(&name, profile, key->stack, key->caller ? key->caller : key->site);
        key->name = profile_add_string(profile, name.data);
    }
    sort(rows, count, sizeof *rows, compare_unnamed, profile);
    struct allocation before = {0};
    for (size_t i = 0; i < count; i++) {
        struct allocation key = rows[i].paths->key;
        key.twin = before.name == key.name && before.kind == key.kind ? before.twin + 1 : 1;
        before = key;
        buffer_truncate(&name, 0);
        buffer_printf(&name, "%s #%u", or_empty(profile_string(profile, key.name)), key.twin);
        key.name = key.twin > 1 ? profile_add_string(profile, name.data) : key.name;
        for (size_t k = 0; k < rows[i].count; k++)
            rows[i].paths[k].key = key;
    }
    buffer_finish(&name);
}

/* Gives each path the key of its row. */
static void choose_rows(struct profile *profile, struct paths *paths) {
    struct allocation_path *const all = paths->all.items;
    VECTOR_SORT(&paths->all, compare_sites, NULL);
    for (size_t first = 0, end; first < paths->all.count && all[first].key.name == 0; first = end) {
        end = run_end(paths, first, compare_sites);
        callers_split(profile, all + first, end - first);
    }
    VECTOR_SORT(&paths->all, compare_rows, NULL);
    VECTOR(struct row) unnamed = {0};
    for (size_t first = 0, end; first < paths->all.count; first = end) {
        end = run_end(paths, first, compare_rows);
        const struct row row = {all + first, end - first};
        const uint32_t stack = main_stack_of(profile, row);
        for (size_t i = first; i < end; i++)
            all[i].key.stack = stack;
        if (all[first].key.name == 0)
            VECTOR_PUSH(&unnamed, row);
    }
    name_rows(profile, unnamed.items, unnamed.count);
    free(unnamed.items);
}

struct renaming {
    uint32_t *ids[TABLE_COUNT]; /* old id -> new id; NULL if unchanged */
    struct map partners;        /* name << 32 | stack -> name */
};

static void rebuild_allocations(struct profile *profile, const struct paths *paths,
                                struct renaming *renaming) {
    struct relation old = profile_take_table(profile, TABLE_ALLOCATIONS);
    uint32_t *const ids = renaming->ids[TABLE_ALLOCATIONS] =
        allocate(paths->all.count + 1, sizeof *ids);
    for (size_t i = 0; i < paths->all.count; i++) {
        const struct allocation_path *const path = &paths->all.items[i];
        const struct allocation *const was = relation_key(&old, path->id);
        struct allocation_values values;
        relation_values(&old, path->id, &values);
        ids[path->id] = profile_add(profile, TABLE_ALLOCATIONS, &path->key, &values);
        if (was->twin != 0)
            map_put_number(&renaming->partners, (uint64_t)was->name << 32 | was->stack,
                           path->key.name);
    }
    relation_finish(&old);
}

static void rename_partner(const struct renaming *renaming, struct code *key) {
    if (key->partner == 0 || key->stack == 0)
        return;
    const uint64_t name =
        map_get(&renaming->partners, (uint64_t)key->partner << 32 | key->stack).number;
    key->partner = name ? (uint32_t)name : key->partner;
    key->stack = 0;
}

static void rebuild(struct profile *profile, enum table table, struct renaming *renaming) {
    struct relation old = profile_take_table(profile, table);
    uint32_t *const ids = renaming->ids[table] = allocate(relation_count(&old) + 1, sizeof *ids);
    for (uint32_t id = 1; id <= relation_count(&old); id++) {
        union {
            uint32_t columns[KEY_COLUMNS_MAX];
            struct traffic_key traffic;
        } key;
        uint64_t values[VALUE_COLUMNS_MAX];
        memcpy(&key, relation_key(&old, id), old.schema->key_size);
        relation_values(&old, id, values);
        for (size_t i = 0; i < old.schema->key_size / sizeof *key.columns; i++) {
            const uint32_t *const others = renaming->ids[old.schema->references[i]];
            key.columns[i] = others ? others[key.columns[i]] : key.columns[i];
        }
        if (table == TABLE_TRAFFIC)
            rename_partner(renaming, &key.traffic.code);
        ids[id] = profile_add(profile, table, &key, values);
    }
    relation_finish(&old);
}

static bool has_stacks(const struct profile *profile) {
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_ALLOCATIONS); id++) {
        if (((const struct allocation *)profile_key(profile, TABLE_ALLOCATIONS, id))->stack)
            return true;
    }
    return false;
}

static bool changes_keys(const struct profile *profile, const struct paths *paths) {
    for (size_t i = 0; i < paths->all.count; i++) {
        const struct allocation_path *const path = &paths->all.items[i];
        if (memcmp(&path->key, profile_key(profile, TABLE_ALLOCATIONS, path->id),
                   sizeof path->key) != 0)
            return true;
    }
    return false;
}

void rows_settle(struct profile *profile) {
    static const enum table referring[] = {TABLE_INSTANCES, TABLE_CELLS,  TABLE_RANK_CELLS,
                                           TABLE_FACTS,     TABLE_RANGES, TABLE_TRAFFIC};
    if (!has_stacks(profile))
        return;
    struct paths paths = {0};
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_ALLOCATIONS); id++)
        VECTOR_PUSH(&paths.all, path_of(profile, id));
    choose_rows(profile, &paths);
    if (changes_keys(profile, &paths)) {
        struct renaming renaming = {0};
        rebuild_allocations(profile, &paths, &renaming);
        for (size_t i = 0; i < COUNT_OF(referring); i++)
            rebuild(profile, referring[i], &renaming);
        for (size_t i = 0; i < COUNT_OF(referring); i++)
            free(renaming.ids[referring[i]]);
        profile->settled_rows = renaming.ids[TABLE_ALLOCATIONS];
        map_finish(&renaming.partners);
    }
    free(paths.all.items);
}
