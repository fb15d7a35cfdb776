#include "analyze/diff/comparison.h"

#include "analyze/base/strings.h"
#include "analyze/model/site.h"
#include "analyze/symbols/cxx_name.h"

#include <stdlib.h>

/* An allocation named by its site is known by its file and function, and its place among the
 * others there, since lines move. */
static void add_scope(struct buffer *out, const struct fact_index *facts, uint32_t allocation) {
    const char *const label = allocation_label(facts->profile, allocation);
    const struct fact_key *const fact = fact_heaviest(facts, allocation, FACT_ALLOCATED_IN);
    buffer_append(out, label, strcspn(label, ":+"));
    buffer_add(out, " ");
    buffer_add_bare_name(out,
                         or_empty(fact ? profile_string(facts->profile, fact->partner) : NULL));
}

static bool is_named_by_site(const struct profile *profile, uint32_t allocation) {
    const struct allocation *const key = profile_key(profile, TABLE_ALLOCATIONS, allocation);
    return key->name == key->site;
}

/* allocation -> its place in its scope, from 1. Ids sort with their line numbers in order. */
static struct map places_in_scopes(const struct fact_index *facts) {
    const struct profile *const profile = facts->profile;
    uint32_t *const ids = sorted_ids(profile, TABLE_ALLOCATIONS);
    struct interner scopes = {0};
    struct map counts = {0};
    struct map places = {0};
    for (uint32_t i = 0; i < profile_count(profile, TABLE_ALLOCATIONS); i++) {
        if (!is_named_by_site(profile, ids[i]))
            continue;
        struct buffer scope = {0};
        add_scope(&scope, facts, ids[i]);
        const uint32_t id = interner_add(&scopes, scope.data);
        map_put_number(&counts, id, map_get(&counts, id).number + 1);
        map_put_number(&places, ids[i], map_get(&counts, id).number);
        buffer_finish(&scope);
    }
    interner_finish(&scopes);
    map_finish(&counts);
    free(ids);
    return places;
}

/* Parts are separated by a byte that no UTF-8 name holds. */
static void add_identity(struct buffer *out, const struct view *view,
                         const struct fact_index *facts, const struct map *places, size_t row) {
    const struct profile *const profile = view->profile;
    const struct cell cell = view_key(view, row).cell;
    const struct allocation *const allocation =
        profile_key(profile, TABLE_ALLOCATIONS, cell.allocation);
    if (allocation && is_named_by_site(profile, cell.allocation)) {
        add_scope(out, facts, cell.allocation);
        buffer_add(out, "\xfe");
        buffer_add_number(out, map_get(places, cell.allocation).number);
    } else if (allocation) {
        const char *const name = profile_string(profile, allocation->name);
        const bool is_ordinal = name[0] == '#' && !allocation->site && has_suffix(name, ")");
        buffer_append(out, name, is_ordinal ? strcspn(name, " ") : strlen(name));
    }
    buffer_add(out, "\xff");
    buffer_add_region_path(out, profile, cell.region, "\xfe");
    buffer_add(out, "\xff");
    buffer_add(out, or_empty(profile_string(profile, cell.kernel)));
}

static uint64_t distance(uint64_t a, uint64_t b) {
    return a > b ? a - b : b - a;
}

static uint64_t size_of_change(const struct compared_row *row, enum metric sort) {
    const struct metrics *const base = &row->metrics[SIDE_BASE];
    const struct metrics *const changed = &row->metrics[SIDE_NEW];
    if (sort < METRIC_COUNT)
        return distance(base->value[sort], changed->value[sort]);
    uint64_t bytes = 0;
    for (enum direction direction = 0; direction < DIRECTION_COUNT; direction++)
        bytes +=
            distance(base->value[bytes_metric(direction)], changed->value[bytes_metric(direction)]);
    return bytes;
}

static int compare_changes(const void *left, const void *right, void *context) {
    const struct compared_row *const a = left;
    const struct compared_row *const b = right;
    const enum metric sorts[] = {*(const enum metric *)context, METRIC_GPU_STALL_NS};
    for (size_t i = 0; i < COUNT_OF(sorts); i++) {
        if (size_of_change(a, sorts[i]) != size_of_change(b, sorts[i]))
            return COMPARE(size_of_change(b, sorts[i]), size_of_change(a, sorts[i]));
    }
    return strverscmp(a->identity, b->identity);
}

void comparison_init(struct comparison *comparison, const struct view *const views[SIDE_COUNT],
                     const struct fact_index *const facts[SIDE_COUNT]) {
    *comparison = (struct comparison){0};
    struct buffer identity = {0};
    for (enum run_side side = 0; side < SIDE_COUNT; side++) {
        struct map places = places_in_scopes(facts[side]);
        for (size_t row = 0; row < views[side]->rows.count; row++) {
            buffer_truncate(&identity, 0);
            add_identity(&identity, views[side], facts[side], &places, row);
            const uint32_t id = interner_add(&comparison->identities, identity.data);
            if (id > comparison->rows.count)
                VECTOR_PUSH(
                    &comparison->rows,
                    (struct compared_row){.identity = interner_key(&comparison->identities, id)});
            struct compared_row *const compared = &comparison->rows.items[id - 1];
            const struct metrics metrics = view_metrics(views[side], row);
            compared->row[side] = compared->is_in[side] ? compared->row[side] : row;
            compared->is_in[side] = true;
            metrics_add(&compared->metrics[side], &metrics);
        }
        map_finish(&places);
    }
    for (size_t i = 0; i < comparison->rows.count; i++) {
        for (enum run_side side = 0; side < SIDE_COUNT; side++) {
            if (!comparison->rows.items[i].is_in[side])
                comparison->rows.items[i].metrics[side].measured = views[side]->totals.measured;
        }
    }
    VECTOR_SORT(&comparison->rows, compare_changes, &views[SIDE_BASE]->options.sort);
    buffer_finish(&identity);
}

void comparison_finish(struct comparison *comparison) {
    interner_finish(&comparison->identities);
    free(comparison->rows.items);
}

enum change change_of(const struct compared_row *row) {
    if (!row->is_in[SIDE_BASE] || !row->is_in[SIDE_NEW])
        return row->is_in[SIDE_NEW] ? CHANGE_NEW : CHANGE_VANISHED;
    const struct metrics *const base = &row->metrics[SIDE_BASE];
    const struct metrics *const changed = &row->metrics[SIDE_NEW];
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (metric_unit(metric) != UNIT_NANOSECONDS && is_measured(base, metric) &&
            is_measured(changed, metric) && base->value[metric] != changed->value[metric])
            return CHANGE_CHANGED;
    }
    return CHANGE_NONE;
}
