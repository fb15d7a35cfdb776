#include "analyze/diff/array_pairs.h"

#include "analyze/base/strings.h"
#include "analyze/model/run.h"
#include "analyze/model/site.h"
#include "analyze/symbols/cxx_name.h"

#include <stdlib.h>

/* Appends the file and function of an unnamed allocation, which identify it even when line numbers
 * change. They are those of its caller if `uses_caller` is set and it has one, and else of its
 * site. */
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

/* Gives each unpaired allocation a key: its scope, perhaps its size, and its position among the
 * allocations that share both. Positions follow line numbers. Offsets in a binary have no useful
 * order, so with SCOPE_NONE they follow the order in which the program allocated. */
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

/* Unnamed allocations are paired in rounds, each among those that are still unpaired. Rounds that
 * compare sizes come first, since they still work when an allocation was added in between, or a
 * helper has gained or lost its other callers. The rest are paired by their order. */
void array_pairs_init(struct array_pairs *pairs, const struct fact_index *const facts[SIDE_COUNT]) {
    *pairs =
        (struct array_pairs){.profiles = {facts[SIDE_BASE]->profile, facts[SIDE_NEW]->profile}};
    static const struct clues rounds[] = {{SCOPE_CALLER, true},
                                          {SCOPE_SITE, true},
                                          {SCOPE_CALLER, false},
                                          {SCOPE_NONE, true},
                                          {SCOPE_NONE, false}};
    for (size_t round = 0; round < COUNT_OF(rounds); round++)
        match_by(&pairs->keys, facts, pairs->matches, rounds[round]);
}

void array_pairs_finish(struct array_pairs *pairs) {
    interner_finish(&pairs->keys);
    for (enum run_side side = 0; side < SIDE_COUNT; side++)
        map_finish(&pairs->matches[side]);
}

void buffer_add_array_identity(struct buffer *out, const struct array_pairs *pairs,
                               enum run_side side, uint32_t id) {
    const struct profile *const profile = pairs->profiles[side];
    const struct allocation *const allocation = profile_key(profile, TABLE_ALLOCATIONS, id);
    if (!allocation)
        return;
    const char *const name = profile_string(profile, allocation->name);
    const uint32_t match = (uint32_t)map_get(&pairs->matches[side], id).number;
    const bool is_numbered = name[0] == '#' && !allocation->site && has_suffix(name, ")");
    if (match)
        buffer_add(out, interner_key(&pairs->keys, match));
    else if (is_named_by_line(allocation))
        buffer_printf(out, "%s\xfd%u\xfd%s\xfd%u", name, allocation->kind,
                      or_empty(profile_string(profile, allocation->site)), side);
    else
        buffer_append(out, name, is_numbered ? strcspn(name, " ") : strlen(name));
}
