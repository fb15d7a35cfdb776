/* An instance's figures go to the profile. A piece hands its facts to its root, since findings look
 * at a pool as a whole, and the pool's name is not final yet. */
#include "analyze/attribute/ledger.h"

#include <stdlib.h>
#include <string.h>

struct succession {
    uint32_t allocation;
    uint64_t first_death;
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

static void flush_cell(const struct ledger *ledger, struct retirement *retirement) {
    struct cell cell = retirement->cell;
    cell.allocation = retirement->allocation;
    cell.instance = retirement->instance;
    cell.rank = ledger->catalog->process_key.rank;
    profile_add_cell(ledger->catalog->profile, TABLE_CELLS, cell, &retirement->values);
    profile_add_cell(ledger->catalog->profile, TABLE_RANK_CELLS, cell, &retirement->values);
}

static void add_measure(const struct ledger *ledger, struct retirement *retirement,
                        struct tally_name name, const struct tally *tally) {
    const struct cell cell = cell_keeping(ledger_cell(ledger, name.origin, name.variant),
                                          ledger->catalog->profile->dimensions);
    if (retirement->has_cells && memcmp(&cell, &retirement->cell, sizeof cell) != 0) {
        flush_cell(ledger, retirement);
        retirement->values = (struct cell_values){0};
    }
    retirement->cell = cell;
    retirement->has_cells = true;
    add_values(&retirement->values, name.what, name.variant, tally);
}

static void add_fact(struct ledger *ledger, const struct retirement *retirement, enum fact fact,
                     struct origin origin, const struct tally *tally) {
    struct context context = ledger_context_of(ledger, origin.context);
    if (retirement->root) {
        context.piece = retirement->allocation;
        origin.context = ledger_context(ledger, context);
        tally_add(ledger_lasting(ledger, retirement->root, origin, fact), tally);
        return;
    }
    const struct fact_key key = {
        .allocation = context.piece ? context.piece : retirement->allocation,
        .fact = fact,
        .region = context.region,
        .kernel = context.kernel,
        .stack = context.stack,
        .partner = context.partner,
        .device = catalog_device_id(ledger->catalog, origin.device),
        .pool =
            context.piece && context.piece != retirement->allocation ? retirement->allocation : 0};
    profile_add(ledger->catalog->profile, TABLE_FACTS, &key, tally);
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

static void retire_tallies(struct ledger *ledger, struct retirement *retirement,
                           struct instance *instance) {
    struct tallies *const tallies = ledger_take(ledger, instance);
    if (instance->has_first_touch)
        share_first_touch(tallies, instance->kind == KIND_INFERRED ? retirement->size : UINT64_MAX);
    const bool is_minor = retirement->may_be_minor && has_only_first_faults(tallies);
    for (size_t i = 0; i < tallies->all.count; i++) {
        const struct tally_name name = tally_name_of(tallies->all.items[i].key);
        struct tally *const tally = &tallies->all.items[i].tally;
        if (name.what >= NOTED_FIRST_TOUCH || (name.what == FACT_FIRST_TOUCH && tally->count == 0))
            continue;
        if (name.what >= FACT_LIMIT) {
            add_measure(ledger, retirement, name, tally);
            continue;
        }
        if (name.what == FACT_CHURN)
            tally->peak = tally->count;
        if (is_first_use(name.what))
            tally_add(&retirement->first_use, tally);
        if (!is_minor)
            add_fact(ledger, retirement, name.what, name.origin, tally);
    }
    tallies_destroy(tallies);
}

static void retire_advice(struct ledger *ledger, const struct retirement *retirement,
                          struct instance *instance) {
    const struct advised_ranges *const ranges = advice_of(&ledger->advice, root_of(instance));
    for (size_t i = 0; ranges && i < ranges->all.count; i++) {
        const struct advised_range *const range = &ranges->all.items[i];
        if (range->base < instance->end && instance->base < range->end)
            add_fact(ledger, retirement, range->fact, (struct origin){range->context, 0},
                     &(struct tally){.count = 1});
    }
    advice_forget(&ledger->advice, instance);
}

static void forget_slices(struct ledger *ledger, const struct instance *instance) {
    struct map *const slices = map_get(&ledger->slices, instance->ordinal).pointer;
    map_finish_with(slices, free);
    free(slices);
    map_remove(&ledger->slices, instance->ordinal);
}

/* Imports have a row for each instance and no sites, so there one size stands for one site. */
static void count_churn(struct ledger *ledger, const struct retirement *retirement,
                        const struct instance *instance, bool has_own_row) {
    const uint64_t size = instance->end - instance->base;
    const uint64_t key = has_own_row ? size << 1 | 1 : (uint64_t)retirement->allocation << 1;
    struct succession *succession = map_get(&ledger->successions, key).pointer;
    if (!succession) {
        succession = allocate(1, sizeof *succession);
        *succession = (struct succession){retirement->allocation, instance->died, 0};
        map_put_pointer(&ledger->successions, key, succession);
    }
    succession->replacements += instance->born >= succession->first_death;
    succession->first_death = MIN(succession->first_death, instance->died);
    struct tally churn = retirement->first_use;
    churn.count = 1;
    churn.bytes = size;
    churn.peak = succession->replacements;
    add_fact(ledger, &(struct retirement){.allocation = succession->allocation}, FACT_CHURN,
             (struct origin){0}, &churn);
}

static void observe_part(const struct ledger *ledger, const struct instance *whole,
                         const struct instance *part, uint32_t allocation) {
    ledger->observer->see(ledger->observer->context,
                          &(struct observation){.kind = SEEN_INSTANCE,
                                                .instance = part->ordinal,
                                                .cell.allocation = allocation,
                                                .cell.rank = ledger->catalog->process_key.rank,
                                                .address = whole->base,
                                                .bytes = whole->end - whole->base,
                                                .start = whole->born,
                                                .end = whole->died});
}

void ledger_retire(struct ledger *ledger, const struct instance *whole,
                   struct instance *const *parts, size_t count) {
    struct catalog *const catalog = ledger->catalog;
    const struct instance copy = *whole;
    const struct frame *const site = stacks_site(&catalog->stacks, copy.stack);
    const uint64_t size = copy.end - copy.base;
    const bool has_own_row = !copy.name && !site;
    const bool is_tracked = copy.kind < KIND_INFERRED;

    struct retirement retirement = {.root = copy.parent ? root_of(copy.parent) : NULL,
                                    .size = size,
                                    .may_be_minor = has_own_row && is_tracked && !copy.parent &&
                                                    size < COLD_BYTES_MIN};
    retirement.allocation = profile_add(
        catalog->profile, TABLE_ALLOCATIONS,
        &(struct allocation){ledger_name(ledger, &copy), site ? site->location : 0, copy.kind},
        &(struct allocation_values){size, copy.kind != KIND_UNATTRIBUTED});
    if (catalog->profile->dimensions & DIMENSION(INSTANCE) && copy.kind != KIND_UNATTRIBUTED)
        retirement.instance = profile_add(
            catalog->profile, TABLE_INSTANCES,
            &(struct instance_key){catalog->process, copy.ordinal, retirement.allocation},
            &(struct instance_values){copy.base, size});
    if (site && !copy.name)
        profile_add(catalog->profile, TABLE_FACTS,
                    &(struct fact_key){.allocation = retirement.allocation,
                                       .fact = FACT_ALLOCATED_IN,
                                       .partner = site->function},
                    &(struct tally){.count = 1});

    for (size_t i = 0; i < count; i++) {
        if (ledger->observer)
            observe_part(ledger, &copy, parts[i], retirement.allocation);
        if (parts[i]->tallies)
            retire_tallies(ledger, &retirement, parts[i]);
        retire_advice(ledger, &retirement, parts[i]);
        if (parts[i]->has_slices)
            forget_slices(ledger, parts[i]);
        free(parts[i]);
    }
    flush_cell(ledger, &retirement);
    if (is_tracked && copy.depth == 0 && copy.died != UINT64_MAX && retirement.first_use.count > 0)
        count_churn(ledger, &retirement, &copy, has_own_row);
    if (copy.parent)
        ledger_release(ledger, copy.parent);
}
