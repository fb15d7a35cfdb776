/* A piece hands its flows to its root, since a pool is classified as a whole, and the pool's name
 * is not final yet. */
#include "analyze/owners/retirement.h"

#include "analyze/owners/lives.h"

#include <stdlib.h>
#include <string.h>

struct retirement {
    struct instance *root; /* of a piece; else NULL */
    uint32_t allocation;
    uint32_t instance;
    struct cell cell; /* in most views, all of its tallies go to one */
    struct cell_values values;
    bool has_cells;
    struct tallies *flows;
};

static void add_values(struct cell_values *values, uint32_t what, uint32_t cause,
                       const struct tally *tally) {
    uint64_t *const value = values->value;
    if (what < MEASURE_SHARED_MIGRATION) {
        value[bytes_metric(what - MEASURE_MIGRATION)] += tally->bytes;
        value[count_metric(what - MEASURE_MIGRATION)] += tally->count;
        value[cause_metric(cause - 1)] += tally->bytes;
        value[METRIC_COPY_NS] += tally->copy_ns;
        value[METRIC_ROUND_TRIPS] = MAX(value[METRIC_ROUND_TRIPS], tally->peak);
    } else if (what < MEASURE_CPU_FAULT) {
        values->shared_count[what - MEASURE_SHARED_MIGRATION] += tally->count;
    } else if (what == MEASURE_CPU_FAULT) {
        value[METRIC_CPU_FAULTS] += tally->count;
    } else if (what == MEASURE_GPU_FAULT) {
        value[METRIC_GPU_FAULT_GROUPS] += tally->count;
        value[METRIC_GPU_FAULTS] += tally->bytes;
    } else if (what == MEASURE_STALL) {
        value[METRIC_GPU_STALL_NS] += tally->stall_ns;
    } else if (what == MEASURE_THRASHING) {
        value[METRIC_THRASHING_EVENTS] += tally->count;
    } else if (what == MEASURE_THROTTLING) {
        value[METRIC_THROTTLE_NS] += tally->stall_ns;
    } else if (what == MEASURE_REMOTE_MAP) {
        value[METRIC_REMOTE_MAP_BYTES] += tally->bytes;
    } else if (what == MEASURE_IN_PLACE) {
        value[METRIC_IN_PLACE_NS] += tally->stall_ns;
    }
}

static void flush_cell(struct accounts *accounts, struct retirement *retirement) {
    struct cell cell = retirement->cell;
    cell.allocation = retirement->allocation;
    cell.instance = retirement->instance;
    cell.rank = accounts->catalog->process_key.rank;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        accounts->book.metrics.value[metric] += retirement->values.value[metric];
    profile_add_cell(accounts->catalog->profile, TABLE_CELLS, cell, &retirement->values);
    profile_add_cell(accounts->catalog->profile, TABLE_RANK_CELLS, cell, &retirement->values);
}

static void add_measure(struct accounts *accounts, struct retirement *retirement,
                        struct tally_name name, const struct tally *tally) {
    const struct cell cell = cell_keeping(accounts_cell(accounts, name.origin, name.variant),
                                          accounts->catalog->profile->dimensions);
    if (retirement->has_cells && memcmp(&cell, &retirement->cell, sizeof cell) != 0) {
        flush_cell(accounts, retirement);
        retirement->values = (struct cell_values){0};
    }
    retirement->cell = cell;
    retirement->has_cells = true;
    add_values(&retirement->values, name.what, name.variant, tally);
}

static void add_fact(struct accounts *accounts, uint32_t row, enum fact fact, uint32_t partner,
                     const struct tally *tally) {
    profile_add(accounts->catalog->profile, TABLE_FACTS,
                &(struct fact_key){.allocation = row, .fact = fact, .partner = partner}, tally);
}

static void hand_over(struct accounts *accounts, struct retirement *retirement,
                      struct tally_name name, const struct tally *tally) {
    if (!retirement->root) {
        tally_add(
            &tallies_get(retirement->flows, tally_key(name.origin, name.what, name.variant))->tally,
            tally);
        return;
    }
    struct context context = accounts_context_of(accounts, name.origin.context);
    context.piece = retirement->allocation;
    name.origin.context = accounts_context(accounts, context);
    tally_add(
        &accounts_entry(accounts, retirement->root, tally_key(name.origin, name.what, name.variant))
             ->tally,
        tally);
}

/* Memory that the check found elsewhere, with no move to explain it, was never on the host. */
static bool are_guesses_disproved(const struct accounts *accounts, const struct instance *root) {
    const struct placement *const samples = accounts_known_placement(accounts, root);
    return samples && !root->has_migrated && !root->has_prefetches &&
           samples->checked_on_host < samples->checked_bytes / 2;
}

/* Returns whether some record ties the instance to a GPU. */
static bool retire_tallies(struct accounts *accounts, struct retirement *retirement,
                           struct instance *instance) {
    struct tallies *const tallies = accounts_take(accounts, instance);
    bool meets_gpu = false;
    for (size_t i = 0; i < tallies->all.count; i++) {
        struct tally_name name = tally_name_of(tallies->all.items[i].key);
        if (name.variant & IS_GUESSED && are_guesses_disproved(accounts, root_of(instance)))
            continue;
        name.variant &= ~(uint32_t)IS_GUESSED;
        const struct tally *const tally = &tallies->all.items[i].tally;
        if (name.what < FLOW_COUNT)
            hand_over(accounts, retirement, name, tally);
        else if (name.what < FACT_LIMIT)
            add_fact(accounts, retirement->allocation, name.what, 0, tally);
        else if (name.what < NOTED_ALLOCATION_CALLS)
            add_measure(accounts, retirement, name, tally);
        if (name.what == MEASURE_CPU_FAULT && instance->kind != KIND_UNATTRIBUTED)
            hand_over(accounts, retirement, (struct tally_name){name.origin, FLOW_HOST_FAULT, 0},
                      tally);
        meets_gpu |= name.what >= FACT_LIMIT && name.what != MEASURE_CPU_FAULT;
    }
    tallies_destroy(tallies);
    return meets_gpu;
}

static void *take_from(struct map *by_instance, const struct instance *instance, bool has_one) {
    void *const taken = has_one ? map_get(by_instance, instance->number).pointer : NULL;
    if (taken)
        map_remove(by_instance, instance->number);
    return taken;
}

static void forget(struct accounts *accounts, const struct instance *instance) {
    struct advised *const calls[] = {
        take_from(&accounts->advice, instance, instance->has_advice),
        take_from(&accounts->prefetches, instance, instance->has_prefetches)};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        free(calls[i] ? calls[i]->ranges.items : NULL);
        free(calls[i]);
    }
    free(take_from(&accounts->censuses, instance, instance->has_census));
    struct placement *const placement =
        take_from(&accounts->placements, instance, instance->has_placement);
    if (placement) {
        accounts->capacity.excess_in_place -= placement->excess_bytes;
        free(placement->slices.items);
    }
    free(placement);
}

static uint32_t add_row(struct accounts *accounts, const struct instance *whole,
                        const struct call_path *path) {
    const uint64_t size = whole->end - whole->base;
    struct allocation key = {accounts_name(accounts, whole), .kind = whole->kind};
    struct allocation_values values = {size, whole->kind != KIND_UNATTRIBUTED, size,
                                       (whole->has_view ? ALLOCATION_IS_VIEW : 0U) |
                                           (whole->has_had_pieces ? ALLOCATION_HAS_PIECES : 0U) |
                                           (whole->is_pooled ? ALLOCATION_IS_POOLED : 0U),
                                       .seniority = UINT32_MAX - whole->number};
    if (path) {
        key.site = path->site->location;
        key.stack = path->stack;
    }
    if (path && !whole->name) {
        key.twin = path->twin;
        key.caller = path->twin_line;
        values.parts_at = path->parts_at;
        values.launches_at = path->launches_at;
    }
    return profile_add(accounts->catalog->profile, TABLE_ALLOCATIONS, &key, &values);
}

static void observe_part(const struct accounts *accounts, const struct instance *whole,
                         const struct instance *part, uint32_t allocation) {
    accounts->observer->see(accounts->observer->context,
                            &(struct observation){.kind = SEEN_INSTANCE,
                                                  .instance = part->number,
                                                  .cell.allocation = allocation,
                                                  .cell.rank = accounts->catalog->process_key.rank,
                                                  .address = whole->base,
                                                  .bytes = whole->end - whole->base,
                                                  .start = whole->born,
                                                  .end = whole->died});
}

static void end_life(struct accounts *accounts, const struct retirement *retirement,
                     const struct instance *root, const struct call_path *path) {
    struct profile *const profile = accounts->catalog->profile;
    struct booked_life life = {.row = retirement->allocation,
                               .line = path ? path->site->location : 0,
                               .path = path ? path->stack : 0,
                               .size = root->end - root->base,
                               .born = root->born,
                               .died = root->died,
                               .is_freed = root->died != UINT64_MAX && !root->is_free_paused,
                               .has_slow_calls = root->kind == KIND_MANAGED && !root->is_pooled,
                               .has_own_row = !root->name && !path,
                               .shares_block = root->shares_block,
                               .meets_gpu =
                                   root->meets_gpu || root->has_advice || root->has_prefetches};
    if (life.meets_gpu)
        profile_add(profile, TABLE_ALLOCATIONS, profile_key(profile, TABLE_ALLOCATIONS, life.row),
                    &(struct allocation_values){.traits = ALLOCATION_MEETS_GPU});
    book_life(accounts, root, retirement->flows, &life);
}

void retire_instance(struct accounts *accounts, const struct instance *whole,
                     struct instance *const *parts, size_t count) {
    struct catalog *const catalog = accounts->catalog;
    struct instance copy = *whole;
    const struct call_path *const path = call_path_of(&accounts->paths, copy.log_stack);
    struct retirement retirement = {.root = copy.parent ? root_of(copy.parent) : NULL,
                                    .allocation = add_row(accounts, &copy, path),
                                    .flows = allocate(1, sizeof(struct tallies))};
    if (catalog->profile->dimensions & DIMENSION(INSTANCE) && copy.kind != KIND_UNATTRIBUTED)
        retirement.instance = profile_add(
            catalog->profile, TABLE_INSTANCES,
            &(struct instance_key){catalog->process, copy.number, retirement.allocation},
            &(struct instance_values){copy.base, copy.end - copy.base});
    if (path && !copy.name)
        add_fact(accounts, retirement.allocation, FACT_ALLOCATED_IN, path->site->function,
                 &(struct tally){.count = 1});
    for (size_t i = 0; i < count; i++) {
        if (accounts->observer)
            observe_part(accounts, &copy, parts[i], retirement.allocation);
        copy.meets_gpu |= parts[i]->tallies && retire_tallies(accounts, &retirement, parts[i]);
        copy.accesses |= parts[i]->accesses;
        free(parts[i]);
    }
    flush_cell(accounts, &retirement);
    if (retirement.root) {
        retirement.root->meets_gpu |= copy.meets_gpu;
        give_piece_ranges(accounts, &copy, retirement.allocation);
    } else if (copy.kind != KIND_UNATTRIBUTED) {
        end_life(accounts, &retirement, &copy, path);
    }
    tallies_destroy(retirement.flows);
    forget(accounts, &copy);
    if (copy.parent)
        release_instance(accounts, copy.parent);
}
