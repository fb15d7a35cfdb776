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
    const struct fact_key *const fact = fact_heaviest(facts, allocation, FACT_ALLOCATED_IN);
    buffer_append(out, label, strcspn(label, ":+"));
    buffer_add(out, " ");
    buffer_add_bare_name(out, or_empty(profile_string(profile, frame  ? frame->function
                                                               : fact ? fact->partner
                                                                      : 0)));
}

/* A log without names, whose binary was rebuilt, knows a site only by its module and offset. */
static const struct frame *site_frame(const struct profile *profile, uint32_t allocation) {
    const struct allocation *const key = profile_key(profile, TABLE_ALLOCATIONS, allocation);
    return stack_frame(profile, stack_from_location(profile, key->stack, key->site));
}

static bool lacks_symbols(const struct profile *profile, uint32_t allocation) {
    const struct frame *const frame = site_frame(profile, allocation);
    return frame && frame->module && !frame->function && !frame->line;
}

static bool has_lines(const struct profile *profile, uint32_t allocation) {
    const struct frame *const frame = site_frame(profile, allocation);
    return !frame || frame->line;
}

/* What two allocations must have in common to be paired. SCOPE_NONE is for sites that cannot be
 * compared, as one has a line and the other has none. */
enum scope { SCOPE_CALLER, SCOPE_SITE, SCOPE_NONE };
struct clues {
    enum scope scope;
    bool uses_size;
};

static bool is_named_by_site(const struct profile *profile, uint32_t allocation) {
    return is_named_by_line(profile_key(profile, TABLE_ALLOCATIONS, allocation));
}

static struct allocation_values values_of(const struct profile *profile, uint32_t allocation) {
    struct allocation_values values;
    profile_values(profile, TABLE_ALLOCATIONS, allocation, &values);
    return values;
}

static int compare_seniority(const void *left, const void *right, void *profile) {
    const uint32_t a = *(const uint32_t *)left;
    const uint32_t b = *(const uint32_t *)right;
    const int order = COMPARE(values_of(profile, b).seniority, values_of(profile, a).seniority);
    return order ? order : profile_compare(profile, TABLE_ALLOCATIONS, a, b);
}

/* Gives each allocation without a match a key: its scope, perhaps its size, and its place among
 * those that have both in common. That place follows line numbers, which ids sort by. Offsets have
 * no such order, so without a scope it follows the order in which the program allocated. */
static struct map keys_of_unmatched(struct interner *keys, const struct fact_index *facts,
                                    const struct map *matches, struct clues clues) {
    const struct profile *const profile = facts->profile;
    const uint32_t count = profile_count(profile, TABLE_ALLOCATIONS);
    uint32_t *const ids = sorted_ids(profile, TABLE_ALLOCATIONS);
    if (clues.scope == SCOPE_NONE)
        sort(ids, count, sizeof *ids, compare_seniority, profile);
    struct map counts = {0};
    struct map found = {0};
    for (uint32_t i = 0; i < count; i++) {
        if (!is_named_by_site(profile, ids[i]) || map_get(matches, ids[i]).number ||
            (clues.scope != SCOPE_NONE && lacks_symbols(profile, ids[i])))
            continue;
        struct buffer key = {0};
        if (clues.scope != SCOPE_NONE)
            add_scope(&key, facts, ids[i], clues.scope == SCOPE_CALLER);
        buffer_printf(&key, "\xfe%u\xfe", clues.scope);
        buffer_add_number(&key, clues.uses_size ? values_of(profile, ids[i]).size_bytes + 1 : 0);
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

static void match_by(struct interner *keys, const struct fact_index *const facts[SIDE_COUNT],
                     struct map matches[SIDE_COUNT], struct clues clues) {
    struct map found[SIDE_COUNT];
    for (enum run_side side = 0; side < SIDE_COUNT; side++)
        found[side] = keys_of_unmatched(keys, facts[side], &matches[side], clues);
    const struct profile *const base = facts[SIDE_BASE]->profile;
    const struct profile *const changed = facts[SIDE_NEW]->profile;
    MAP_EACH (slot, &found[SIDE_BASE]) {
        const uint32_t old = (uint32_t)slot->value.number;
        const uint32_t new = (uint32_t)map_get(&found[SIDE_NEW], slot->key).number;
        if (new == 0 ||
            (clues.scope == SCOPE_NONE && !lacks_symbols(base, old) &&
             !lacks_symbols(changed, new) && has_lines(base, old) == has_lines(changed, new)))
            continue;
        map_put_number(&matches[SIDE_BASE], old, slot->key);
        map_put_number(&matches[SIDE_NEW], new, slot->key);
    }
    map_finish(&found[SIDE_BASE]);
    map_finish(&found[SIDE_NEW]);
}

/* Sizes pair them first, which survives a new allocation among them, and a helper that has
 * gained or lost its other callers; order pairs the rest. */
static void match_sites(struct interner *keys, const struct fact_index *const facts[SIDE_COUNT],
                        struct map matches[SIDE_COUNT]) {
    static const struct clues rounds[] = {{SCOPE_CALLER, true},
                                          {SCOPE_SITE, true},
                                          {SCOPE_CALLER, false},
                                          {SCOPE_NONE, true},
                                          {SCOPE_NONE, false}};
    for (size_t round = 0; round < COUNT_OF(rounds); round++)
        match_by(keys, facts, matches, rounds[round]);
}

/* Parts are separated by a byte that no UTF-8 name holds. */
static void add_identity(struct buffer *out, const struct view *view, const struct interner *keys,
                         const struct map *matches, enum run_side side, size_t row) {
    const struct profile *const profile = view->profile;
    const struct cell cell = view_key(view, row).cell;
    const struct allocation *const allocation =
        profile_key(profile, TABLE_ALLOCATIONS, cell.allocation);
    if (allocation && is_named_by_site(profile, cell.allocation)) {
        const uint32_t match = (uint32_t)map_get(matches, cell.allocation).number;
        if (match)
            buffer_add(out, interner_key(keys, match));
        else
            buffer_printf(out, "%s\xfd%u\xfd%s\xfd%u", profile_string(profile, allocation->name),
                          allocation->kind, or_empty(profile_string(profile, allocation->site)),
                          side);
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
            add_identity(&identity, views[side], &keys, &matches[side], side, row);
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
