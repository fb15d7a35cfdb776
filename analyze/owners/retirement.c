/* An instance's figures go to the profile. A piece hands its facts to its root, since findings look
 * at a pool as a whole, and the pool's name is not final yet. */
#include "analyze/owners/accounts.h"

#include <stdlib.h>
#include <string.h>

struct succession {
    uint32_t allocation, last_allocation;
    uint64_t first_death, last_death;
    uint64_t replacements;
};

struct retirement {
    struct instance *root; /* of a piece; else NULL */
    uint32_t allocation;
    uint32_t instance;
    uint64_t size;
    struct cell cell; /* in most views, all of its tallies go to one */
    struct cell_values values;
    bool has_cells;
    bool may_be_minor; /* its row will never get a finding from first faults */
    struct tally first_use;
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
    }
}

static void flush_cell(struct accounts *accounts, struct retirement *retirement) {
    struct cell cell = retirement->cell;
    cell.allocation = retirement->allocation;
    cell.instance = retirement->instance;
    cell.rank = accounts->catalog->process_key.rank;
    burden_add_cell(&accounts->burden, &retirement->values);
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

static void add_fact(struct accounts *accounts, const struct retirement *retirement, enum fact fact,
                     struct origin origin, const struct tally *tally) {
    struct context context = accounts_context_of(accounts, origin.context);
    if (retirement->root) {
        context.piece = retirement->allocation;
        origin.context = accounts_context(accounts, context);
        tally_add(accounts_lasting(accounts, retirement->root, origin, fact), tally);
        return;
    }
    const struct fact_key key = {
        .allocation = context.piece ? context.piece : retirement->allocation,
        .fact = fact,
        .region = shortlist_path_at(&accounts->shortlist, context.path).region,
        .kernel = context.kernel,
        .stack = context.stack,
        .partner = context.partner,
        .device = catalog_device_id(accounts->catalog, origin.device_slot),
        .pool =
            context.piece && context.piece != retirement->allocation ? retirement->allocation : 0};
    burden_add_fact(&accounts->burden, fact, tally);
    profile_add(accounts->catalog->profile, TABLE_FACTS, &key, tally);
}

static bool is_first_use(uint32_t what) {
    return what == FACT_ARRIVAL || what == FACT_FIRST_TOUCH || what == FACT_DEPARTURE;
}

/* A million small rows of an import would otherwise each keep facts that lead to nothing. */
static bool has_only_first_faults(const struct tallies *tallies) {
    for (size_t i = 0; i < tallies->all.count; i++) {
        const uint32_t what = tally_name_of(tallies->all.items[i].key).what;
        const bool is_access = what >= FACT_HOST_READ && what <= FACT_UNKNOWN_ACCESS;
        if (what < FACT_LIMIT && !is_first_use(what) && !is_access)
            return false;
    }
    return true;
}

/* Which bytes a GPU touched first is known only by the block, so its faults share them. */
static void share_first_touch(struct tallies *tallies, uint64_t limit) {
    uint64_t bytes = 0;
    uint64_t faults = 0;
    for (size_t i = 0; i < tallies->all.count; i++) {
        const struct keyed_tally *const item = &tallies->all.items[i];
        bytes += tally_name_of(item->key).what == NOTED_FIRST_TOUCH ? item->tally.bytes : 0;
        faults += tally_name_of(item->key).what == FACT_FIRST_TOUCH ? item->tally.count : 0;
    }
    bytes = MIN(bytes, limit);
    const bool is_disproved = bytes == 0;
    for (size_t i = 0; i < tallies->all.count && faults > 0; i++) {
        struct tally *const tally = &tallies->all.items[i].tally;
        if (tally_name_of(tallies->all.items[i].key).what != FACT_FIRST_TOUCH)
            continue;
        tally->bytes = prorate(bytes, tally->count, faults);
        bytes -= tally->bytes;
        faults -= tally->count;
        *tally = is_disproved ? (struct tally){0} : *tally;
    }
}

static bool ties_to_gpu(uint32_t what) {
    return what != MEASURE_CPU_FAULT && what < NOTED_FIRST_TOUCH && !is_host_fact(what);
}

/* Flows speak for themselves, so most instances need neither fact. */
static void add_users(struct accounts *accounts, struct retirement *retirement,
                      const struct tallies *tallies) {
    bool is_tied = false;
    bool has_flows = false;
    for (size_t i = 0; i < tallies->all.count; i++) {
        const uint32_t what = tally_name_of(tallies->all.items[i].key).what;
        is_tied |= ties_to_gpu(what);
        has_flows |= what < FLOW_COUNT ||
                     (what == FACT_FIRST_TOUCH && tallies->all.items[i].tally.count > 0);
    }
    if (is_tied && !has_flows)
        add_fact(accounts, retirement, FACT_MAYBE_ON_GPU, (struct origin){0},
                 &(struct tally){.count = 1});
    for (size_t i = 0; !is_tied && i < tallies->all.count; i++) {
        const struct tally_name name = tally_name_of(tallies->all.items[i].key);
        const uint64_t faults = tallies->all.items[i].tally.count;
        if (name.what == MEASURE_CPU_FAULT)
            add_fact(accounts, retirement, FACT_HOST_ONLY, name.origin,
                     &(struct tally){.count = faults, .host_wait_ns = faults * HOST_FAULT_NS});
    }
}

static void retire_tallies(struct accounts *accounts, struct retirement *retirement,
                           struct instance *instance) {
    struct tallies *const tallies = accounts_take(accounts, instance);
    if (instance->has_first_touch)
        share_first_touch(tallies, instance->kind == KIND_INFERRED ? retirement->size : UINT64_MAX);
    const bool is_minor = retirement->may_be_minor && has_only_first_faults(tallies);
    for (size_t i = 0; i < tallies->all.count; i++) {
        const struct tally_name name = tally_name_of(tallies->all.items[i].key);
        struct tally *const tally = &tallies->all.items[i].tally;
        if (name.what >= NOTED_FIRST_TOUCH || (name.what == FACT_FIRST_TOUCH && tally->count == 0))
            continue;
        if (name.what >= FACT_LIMIT) {
            add_measure(accounts, retirement, name, tally);
            continue;
        }
        if (name.what == FACT_CHURN)
            tally->peak = tally->count;
        if (is_first_use(name.what))
            tally_add(&retirement->first_use, tally);
        if (!is_minor)
            add_fact(accounts, retirement, name.what, name.origin, tally);
    }
    if (!is_minor && instance->kind != KIND_UNATTRIBUTED && instance->kind != KIND_SYSTEM)
        add_users(accounts, retirement, tallies);
    tallies_destroy(tallies);
}

static void retire_advice(struct accounts *accounts, const struct retirement *retirement,
                          struct instance *instance) {
    const struct advised_ranges *const ranges = advised_of(&accounts->advised, root_of(instance));
    for (size_t i = 0; ranges && i < ranges->all.count; i++) {
        const struct advised_range *const range = &ranges->all.items[i];
        if (range->base < instance->end && instance->base < range->end)
            add_fact(accounts, retirement, range->fact, (struct origin){range->context, 0},
                     &(struct tally){.count = 1});
    }
    advised_forget(&accounts->advised, instance);
}

static void forget_slices(struct accounts *accounts, const struct instance *instance) {
    struct map *const slices = map_get(&accounts->slices, instance->number).pointer;
    map_finish_with(slices, free);
    free(slices);
    map_remove(&accounts->slices, instance->number);
}

static struct succession *succession_of(struct accounts *accounts, uint64_t key,
                                        uint32_t allocation, const struct instance *instance) {
    struct succession *succession = map_get(&accounts->successions, key).pointer;
    if (!succession) {
        succession = allocate(1, sizeof *succession);
        *succession = (struct succession){allocation, .first_death = instance->died};
        map_put_pointer(&accounts->successions, key, succession);
    }
    return succession;
}

/* Allocations replace one another at one site, whoever calls it and whatever they are named.
 * Imports have a row for each instance and no sites, so there one size stands for one site. */
static void count_churn(struct accounts *accounts, const struct retirement *retirement,
                        const struct instance *instance, const struct call_path *path) {
    const bool has_own_row = !instance->name && !path;
    const uint64_t key = has_own_row ? retirement->size << 2
                         : path      ? (uint64_t)path->site->location << 2 | 1
                                     : (uint64_t)retirement->allocation << 2 | 2;
    struct succession *const succession =
        succession_of(accounts, key, retirement->allocation, instance);
    const struct retirement row = {.allocation = has_own_row ? succession->allocation
                                                             : retirement->allocation};
    const bool is_replacement =
        instance->born >= succession->first_death && succession->last_death > 0;
    const struct retirement both[] = {row, {.allocation = succession->last_allocation}};
    for (size_t i = 0; is_replacement && instance->born < succession->last_death && i < 2; i++)
        add_fact(accounts, &both[i], FACT_OVERLAP, (struct origin){0}, &(struct tally){.count = 1});
    succession->last_allocation = row.allocation;
    succession->replacements += is_replacement;
    succession->first_death = MIN(succession->first_death, instance->died);
    succession->last_death = MAX(succession->last_death, instance->died);
    struct tally churn = retirement->first_use;
    churn.count = 1;
    churn.bytes = retirement->size;
    churn.peak = is_replacement ? succession->replacements : 0;
    add_fact(accounts, &row, FACT_CHURN, (struct origin){0}, &churn);
}

/* cudaMallocManaged and cudaFree are slow in themselves. malloc and a pool are only where they lead
 * to faults. */
static bool may_churn(const struct retirement *retirement, const struct instance *instance) {
    const bool is_slow = instance->kind == KIND_MANAGED && !instance->is_pooled;
    return instance->kind < KIND_INFERRED && instance->depth == 0 && instance->died != UINT64_MAX &&
           (is_slow || retirement->first_use.count > 0);
}

static uint32_t add_row(struct accounts *accounts, const struct instance *whole,
                        const struct call_path *path) {
    struct profile *const profile = accounts->catalog->profile;
    const uint64_t size = whole->end - whole->base;
    struct allocation key = {accounts_name(accounts, whole), .kind = whole->kind};
    struct allocation_values values = {size,
                                       whole->kind != KIND_UNATTRIBUTED,
                                       size,
                                       (whole->has_view ? ALLOCATION_IS_VIEW : 0U) |
                                           (whole->has_had_pieces ? ALLOCATION_HAS_PIECES : 0U) |
                                           (whole->is_pooled ? ALLOCATION_IS_POOLED : 0U),
                                       .whole_marks = whole->whole_marks,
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
    const uint32_t row = profile_add(profile, TABLE_ALLOCATIONS, &key, &values);
    const uint8_t overflowed =
        whole->has_extents ? extents_retire(&accounts->extents, profile, whole, row) : 0;
    limit_check(&accounts->catalog->passed, LIMIT_ROW_RANGES, overflowed);
    if (overflowed)
        profile_add(profile, TABLE_ALLOCATIONS, &key,
                    &(struct allocation_values){.whole_marks = overflowed});
    return row;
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

void accounts_retire(struct accounts *accounts, const struct instance *whole,
                     struct instance *const *parts, size_t count) {
    struct catalog *const catalog = accounts->catalog;
    const struct instance copy = *whole;
    const struct call_path *const path = call_path_of(&accounts->paths, copy.log_stack);
    const uint64_t size = copy.end - copy.base;
    const bool has_own_row = !copy.name && !path;
    const bool is_tracked = copy.kind < KIND_INFERRED;

    struct retirement retirement = {.root = copy.parent ? root_of(copy.parent) : NULL,
                                    .size = size,
                                    .may_be_minor = has_own_row && is_tracked && !copy.parent &&
                                                    size < COLD_BYTES_MIN};
    retirement.allocation = add_row(accounts, &copy, path);
    if (catalog->profile->dimensions & DIMENSION(INSTANCE) && copy.kind != KIND_UNATTRIBUTED)
        retirement.instance = profile_add(
            catalog->profile, TABLE_INSTANCES,
            &(struct instance_key){catalog->process, copy.number, retirement.allocation},
            &(struct instance_values){copy.base, size});
    if (path && !copy.name)
        profile_add(catalog->profile, TABLE_FACTS,
                    &(struct fact_key){.allocation = retirement.allocation,
                                       .fact = FACT_ALLOCATED_IN,
                                       .partner = path->site->function},
                    &(struct tally){.count = 1});

    for (size_t i = 0; i < count; i++) {
        if (accounts->observer)
            observe_part(accounts, &copy, parts[i], retirement.allocation);
        if (parts[i]->tallies)
            retire_tallies(accounts, &retirement, parts[i]);
        retire_advice(accounts, &retirement, parts[i]);
        if (parts[i]->has_slices)
            forget_slices(accounts, parts[i]);
        free(parts[i]);
    }
    flush_cell(accounts, &retirement);
    if (may_churn(&retirement, &copy))
        count_churn(accounts, &retirement, &copy, path);
    if (copy.parent)
        accounts_release(accounts, copy.parent);
}
