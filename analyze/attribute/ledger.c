#include "analyze/attribute/ledger.h"

#include "analyze/base/units.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct succession {
    uint32_t allocation;
    uint64_t first_death;
    uint64_t replacements;
};

/* An instance on its way into the profile. */
struct retirement {
    uint32_t allocation;
    uint32_t instance;
    struct cell cell; /* in most views, all of its tallies go to one */
    struct cell_values values;
    bool has_cells;
    bool is_minor; /* its row will never get a finding from first faults */
    uint64_t first_touched_bytes;
    struct tally first_use;
};

void ledger_init(struct ledger *ledger, struct catalog *catalog, const struct observer *observer) {
    *ledger = (struct ledger){
        .catalog = catalog, .observer = observer, .contexts.key_size = sizeof(struct context)};
}

void ledger_finish(struct ledger *ledger) {
    interner_finish(&ledger->contexts);
    map_finish_with(&ledger->successions, free);
}

uint32_t ledger_context(struct ledger *ledger, struct context context) {
    const struct context *const last = &ledger->last_context;
    if (context.region != last->region || context.kernel != last->kernel ||
        context.stack != last->stack || context.thread != last->thread ||
        context.partner != last->partner || ledger->last_context_id == 0) {
        ledger->last_context = context;
        ledger->last_context_id = interner_add(&ledger->contexts, &context);
    }
    return ledger->last_context_id;
}

struct context ledger_context_of(const struct ledger *ledger, uint32_t id) {
    return id ? *(const struct context *)interner_key(&ledger->contexts, id) : (struct context){0};
}

struct cell ledger_cell(const struct ledger *ledger, struct origin origin, uint32_t cause) {
    const struct context context = ledger_context_of(ledger, origin.context);
    return (struct cell){.region = context.region,
                         .kernel = context.kernel,
                         .stack = context.stack,
                         .cause = cause,
                         .device = catalog_device_id(ledger->catalog, origin.device),
                         .thread = context.thread,
                         .rank = ledger->catalog->process_key.rank};
}

uint32_t ledger_name(struct ledger *ledger, const struct instance *instance) {
    if (instance->name)
        return instance->name;
    const struct frame *const site = stacks_site(&ledger->catalog->stacks, instance->stack);
    if (site)
        return site->location;
    char name[64] = "(unattributed)";
    if (instance->kind != KIND_UNATTRIBUTED)
        snprintf(name, sizeof name, "#%u (%s)", instance->ordinal,
                 bytes_text(instance->end - instance->base).text);
    return interner_add(&ledger->catalog->profile->strings, name);
}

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
    } else {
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

static void add_fact(const struct ledger *ledger, uint32_t allocation, enum fact fact,
                     struct origin origin, const struct tally *tally) {
    const struct context context = ledger_context_of(ledger, origin.context);
    profile_add(ledger->catalog->profile, TABLE_FACTS,
                &(struct fact_key){allocation, fact, context.region, context.kernel, context.stack,
                                   context.partner,
                                   catalog_device_id(ledger->catalog, origin.device)},
                tally);
}

static void retire_tally(const struct ledger *ledger, struct retirement *retirement, uint64_t key,
                         const struct tally *tally) {
    const struct origin origin = {(uint32_t)(key >> 32), (uint32_t)key >> 16};
    const uint32_t what = (key & 0xffff) >> 4;
    const uint32_t cause = key & 0xf;
    if (what >= FACT_LIMIT) {
        const struct cell cell =
            cell_keeping(ledger_cell(ledger, origin, cause), ledger->catalog->profile->dimensions);
        if (retirement->has_cells && memcmp(&cell, &retirement->cell, sizeof cell) != 0) {
            flush_cell(ledger, retirement);
            retirement->values = (struct cell_values){0};
        }
        retirement->cell = cell;
        retirement->has_cells = true;
        add_values(&retirement->values, what, cause, tally);
        return;
    }
    if (what == FACT_FIRST_TOUCH && retirement->first_touched_bytes == 0)
        return;
    const bool is_first_use =
        what == FACT_ARRIVAL || what == FACT_FIRST_TOUCH || what == FACT_DEPARTURE;
    if (is_first_use)
        tally_add(&retirement->first_use, tally);
    if (!retirement->is_minor)
        add_fact(ledger, retirement->allocation, what, origin, tally);
}

static void retire_usage(const struct ledger *ledger, struct retirement *retirement,
                         const struct instance *whole, struct usage *usage) {
    retirement->first_touched_bytes =
        pages_first_touched_bytes(&usage->pages, whole->base, whole->end);
    for (size_t i = 0; i < usage->tallies.all.count; i++)
        retire_tally(ledger, retirement, usage->tallies.all.items[i].key,
                     &usage->tallies.all.items[i].tally);
    if (retirement->first_touched_bytes > 0 && !retirement->is_minor)
        add_fact(ledger, retirement->allocation, FACT_FIRST_TOUCH, (struct origin){0},
                 &(struct tally){.bytes = retirement->first_touched_bytes});
    for (uint32_t bits = usage->advice; bits; bits &= bits - 1) {
        const enum fact fact = FACT_READ_MOSTLY_CALL + (uint32_t)__builtin_ctz(bits);
        const struct origin origin = {fact == FACT_READ_MOSTLY_CALL ? usage->read_mostly : 0, 0};
        add_fact(ledger, retirement->allocation, fact, origin, &(struct tally){.count = 1});
    }
    tallies_finish(&usage->tallies);
    map_finish_with(&usage->slices, free);
    pages_finish(&usage->pages);
    free(usage);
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
    add_fact(ledger, succession->allocation, FACT_CHURN, (struct origin){0},
             &(struct tally){1, size, retirement->first_use.stall_ns, retirement->first_use.copy_ns,
                             succession->replacements});
}

/* A million small rows of an import would otherwise each keep facts that lead to nothing. */
static bool has_only_first_faults(const struct instance *instance) {
    for (size_t i = 0; i < instance->usage->tallies.all.count; i++) {
        const uint32_t what = (instance->usage->tallies.all.items[i].key & 0xffff) >> 4;
        const bool is_access = what >= FACT_FIRST_TOUCH && what <= FACT_UNKNOWN_ACCESS;
        if (what < FACT_LIMIT && what != FACT_ARRIVAL && what != FACT_DEPARTURE && !is_access)
            return false;
    }
    return true;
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

    struct retirement retirement = {.is_minor = has_own_row && is_tracked &&
                                                size < COLD_BYTES_MIN && copy.usage &&
                                                has_only_first_faults(&copy)};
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
        if (parts[i]->usage)
            retire_usage(ledger, &retirement, &copy, parts[i]->usage);
        free(parts[i]);
    }
    flush_cell(ledger, &retirement);
    if (is_tracked && copy.depth == 0 && copy.died != UINT64_MAX && retirement.first_use.count > 0)
        count_churn(ledger, &retirement, &copy, has_own_row);
}

void ledger_release(struct ledger *ledger, struct instance *instance) {
    if (--instance->references == 0)
        ledger_retire(ledger, instance, &instance, 1);
}
