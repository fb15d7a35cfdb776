#include "analyze/diff/comparison.h"

#include "analyze/base/numbers.h"
#include "analyze/base/strings.h"
#include "analyze/model/site.h"
#include "analyze/symbols/cxx_name.h"

#include <stdlib.h>

/* An unnamed allocation is known by the file and function of a line, since lines move. That line is
 * its caller, if it has one and that is asked for, and else its site. */
static void add_scope(struct buffer *out, const struct fact_index *facts, uint32_t allocation,
                      bool uses_caller) {
    const struct profile *const profile = facts->profile;
    const struct allocation *const key = profile_key(profile, TABLE_ALLOCATIONS, allocation);
    const uint32_t line = uses_caller && key->caller ? key->caller : key->site;
    const char *const label = file_name_of(or_empty(profile_string(profile, line)));
    const struct frame *const frame =
        stack_frame(profile, stack_from_location(profile, key->stack, line));
    const struct fact_key *const fact =
        facts_heaviest(facts_of(facts, allocation), FACT_ALLOCATED_IN);
    buffer_append(out, label, strcspn(label, ":+"));
    buffer_add(out, " ");
    buffer_add_bare_name(out, or_empty(profile_string(profile, frame  ? frame->function
                                                               : fact ? fact->partner
                                                                      : 0)));
}

struct clues {
    bool uses_caller, uses_size;
};

static bool is_named_by_site(const struct profile *profile, uint32_t allocation) {
    return is_named_by_line(profile_key(profile, TABLE_ALLOCATIONS, allocation));
}

/* Gives each allocation without a match a key: its scope, perhaps its size, and its place among
 * those that have both in common. Ids sort with their line numbers in order. */
static struct map keys_of_unmatched(struct interner *keys, const struct fact_index *facts,
                                    const struct map *matches, struct clues clues) {
    const struct profile *const profile = facts->profile;
    uint32_t *const ids = sorted_ids(profile, TABLE_ALLOCATIONS);
    struct map counts = {0};
    struct map found = {0};
    for (uint32_t i = 0; i < profile_count(profile, TABLE_ALLOCATIONS); i++) {
        if (!is_named_by_site(profile, ids[i]) || map_get(matches, ids[i]).number)
            continue;
        struct allocation_values values;
        profile_values(profile, TABLE_ALLOCATIONS, ids[i], &values);
        struct buffer key = {0};
        add_scope(&key, facts, ids[i], clues.uses_caller);
        buffer_add(&key, clues.uses_caller ? "" : "\xfe");
        buffer_add(&key, "\xfe");
        buffer_add_number(&key, clues.uses_size ? values.size_bytes + 1 : 0);
        const uint32_t group = interner_add(keys, key.data);
        map_put_number(&counts, group, map_get(&counts, group).number + 1);
        buffer_add(&key, "\xfe");
        buffer_add_number(&key, map_get(&counts, group).number);
        map_put_number(&found, interner_add(keys, key.data), ids[i]);
        buffer_finish(&key);
    }
    map_finish(&counts);
    free(ids);
    return found;
}

/* Sizes pair them first, which survives a new allocation among them, and a helper that has
 * gained or lost its other callers; order pairs the rest. */
static void match_sites(struct interner *keys, const struct fact_index *const facts[SIDE_COUNT],
                        struct map matches[SIDE_COUNT]) {
    static const struct clues rounds[] = {{true, true}, {false, true}, {true, false}};
    for (size_t round = 0; round < COUNT_OF(rounds); round++) {
        struct map found[SIDE_COUNT];
        for (enum run_side side = 0; side < SIDE_COUNT; side++)
            found[side] = keys_of_unmatched(keys, facts[side], &matches[side], rounds[round]);
        for (enum run_side side = 0; side < SIDE_COUNT; side++) {
            MAP_EACH (slot, &found[side]) {
                if (!rounds[round].uses_size || map_get(&found[!side], slot->key).number)
                    map_put_number(&matches[side], slot->value.number, slot->key);
            }
        }
        map_finish(&found[SIDE_BASE]);
        map_finish(&found[SIDE_NEW]);
    }
}

/* Parts are separated by a byte that no UTF-8 name holds. */
static void add_identity(struct buffer *out, const struct view *view, const struct interner *keys,
                         const struct map *matches, size_t row) {
    const struct profile *const profile = view->profile;
    const struct cell cell = view_key(view, row).cell;
    const struct allocation *const allocation =
        profile_key(profile, TABLE_ALLOCATIONS, cell.allocation);
    if (allocation && is_named_by_site(profile, cell.allocation)) {
        buffer_add(out, interner_key(keys, (uint32_t)map_get(matches, cell.allocation).number));
    } else if (allocation) {
        const char *const name = profile_string(profile, allocation->name);
        const bool is_numbered = name[0] == '#' && !allocation->site && has_suffix(name, ")");
        buffer_append(out, name, is_numbered ? strcspn(name, " ") : strlen(name));
    }
    buffer_add(out, "\xff");
    buffer_add_region_path(out, profile, cell.region, "\xfe");
    buffer_add(out, "\xff");
    buffer_add(out, or_empty(profile_string(profile, cell.kernel)));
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
    const struct view_options *const options = context;
    if (options->order == ORDER_BY_NAME || options->order == ORDER_BY_SITE)
        return strverscmp(a->identity, b->identity);
    if (a->weight != b->weight)
        return COMPARE(b->weight, a->weight);
    const enum metric sorts[] = {options->sort, METRIC_GPU_STALL_NS};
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
    struct interner keys = {0};
    struct map matches[SIDE_COUNT] = {0};
    match_sites(&keys, facts, matches);
    for (enum run_side side = 0; side < SIDE_COUNT; side++) {

        for (size_t row = 0; row < views[side]->rows.count; row++) {
            buffer_truncate(&identity, 0);
            add_identity(&identity, views[side], &keys, &matches[side], row);
            const uint32_t id = interner_add(&comparison->identities, identity.data);
            if (id > comparison->rows.count)
                VECTOR_PUSH(
                    &comparison->rows,
                    (struct compared_row){.identity = interner_key(&comparison->identities, id)});
            struct compared_row *const compared = &comparison->rows.items[id - 1];
            const struct metrics metrics = view_metrics(views[side], row);
            compared->row[side] = compared->is_in[side] ? compared->row[side] : row;
            compared->is_in[side] = true;
            if (views[side]->options.order != ORDER_BY_METRIC)
                compared->weight = MAX(compared->weight, views[side]->rows.items[row].weight);
            metrics_add(&compared->metrics[side], &metrics);
        }
        map_finish(&matches[side]);
    }
    for (size_t i = 0; i < comparison->rows.count; i++) {
        for (enum run_side side = 0; side < SIDE_COUNT; side++) {
            if (!comparison->rows.items[i].is_in[side])
                comparison->rows.items[i].metrics[side].measured = views[side]->totals.measured;
        }
    }
    VECTOR_SORT(&comparison->rows, compare_changes, &views[SIDE_BASE]->options);
    buffer_finish(&identity);
    interner_finish(&keys);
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
        const uint64_t noise = metric_unit(metric) == UNIT_NANOSECONDS
                                   ? MIN(base->value[metric], changed->value[metric]) / 2
                                   : 0;
        if (is_measured(base, metric) && is_measured(changed, metric) &&
            distance(base->value[metric], changed->value[metric]) > noise)
            return CHANGE_CHANGED;
    }
    return CHANGE_NONE;
}
