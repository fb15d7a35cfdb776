#include "analyze/attribute/ledger.h"

#include "analyze/base/units.h"

#include <stdio.h>
#include <stdlib.h>

/* Packing a pool with a tally for each of its pieces, over and over, would take quadratic time. */
enum { PACKED_TALLIES_MAX = 256 };

void ledger_init(struct ledger *ledger, struct catalog *catalog, const struct observer *observer) {
    ledger->catalog = ledger->shortlist.catalog = catalog;
    ledger->observer = observer;
    ledger->paths.stacks = &catalog->stacks;
    ledger->extents.given.key_size = sizeof(struct range_key);
    ledger->contexts.key_size = sizeof(struct context);
    VECTOR_PUSH(&ledger->plain_contexts, 0);
}

void ledger_finish(struct ledger *ledger) {
    shortlist_finish(&ledger->shortlist);
    interner_finish(&ledger->contexts);
    free(ledger->plain_contexts.items);
    map_finish_with(&ledger->successions, free);
    call_paths_finish(&ledger->paths);
    extents_finish(&ledger->extents);
    advice_finish(&ledger->advice);
    map_finish(&ledger->slices);
}

uint32_t ledger_context(struct ledger *ledger, struct context context) {
    if (!(ledger->catalog->shown & DIMENSION(THREAD)))
        context.detail.thread = 0;
    const uint32_t id = interner_add(&ledger->contexts, &context);
    if (id < ledger->plain_contexts.count)
        return id;
    ledger->catalog->passed.bits |= shortlist_path_at(&ledger->shortlist, context.path).passed.bits;
    VECTOR_PUSH(&ledger->plain_contexts, id);
    context.detail = (struct detail){0};
    const uint32_t plain = ledger_context(ledger, context);
    ledger->plain_contexts.items[id] = plain;
    return id;
}

struct context ledger_context_of(const struct ledger *ledger, uint32_t id) {
    return id ? *(const struct context *)interner_key(&ledger->contexts, id) : (struct context){0};
}

struct cell ledger_cell_of(const struct ledger *ledger, struct context context, uint32_t device,
                           uint32_t cause) {
    return (struct cell){.region = context.detail.region,
                         .kernel = context.detail.kernel,
                         .stack = context.stack,
                         .cause = cause,
                         .device = catalog_device_id(ledger->catalog, device),
                         .thread = context.detail.thread,
                         .rank = ledger->catalog->process_key.rank};
}

struct cell ledger_cell(const struct ledger *ledger, struct origin origin, uint32_t cause) {
    return ledger_cell_of(ledger, ledger_context_of(ledger, origin.context), origin.device, cause);
}

uint64_t ledger_row(struct ledger *ledger, const struct instance *instance) {
    const struct call_path *const path = call_path_of(&ledger->paths, instance->stack);
    uint64_t row = (uint64_t)instance->name << 32 | (path ? path->site->location : 0);
    if (path && !instance->name)
        row = (uint64_t)(UINT32_MAX - path->twin) << 32 | path->stack;
    if (row == 0 || ledger->catalog->profile->dimensions & DIMENSION(INSTANCE))
        row = (uint64_t)UINT32_MAX << 32 | instance->ordinal;
    return row;
}

uint32_t ledger_name(struct ledger *ledger, const struct instance *instance) {
    if (instance->name)
        return instance->name;
    const struct call_path *const path = call_path_of(&ledger->paths, instance->stack);
    if (path)
        return path->name;
    char name[64] = "(unattributed)";
    if (instance->kind != KIND_UNATTRIBUTED)
        snprintf(name, sizeof name, "#%u (%s)", instance->ordinal,
                 bytes_text(instance->end - instance->base).text);
    return interner_add(&ledger->catalog->profile->strings, name);
}

uint32_t ledger_partner(struct ledger *ledger, const struct instance *instance) {
    if (!instance || instance->kind >= KIND_INFERRED)
        return 0;
    const struct call_path *const path =
        instance->name ? NULL : call_path_of(&ledger->paths, instance->stack);
    return ledger_context(ledger, (struct context){.stack = path ? path->stack : 0,
                                                   .partner = ledger_name(ledger, instance)});
}

static void unpack(struct ledger *ledger, struct instance *instance) {
    const uint32_t slot = ledger->next_slot++ % UNPACKED_MAX;
    struct instance *const oldest = ledger->unpacked[slot];
    if (oldest && oldest->tallies->all.count <= PACKED_TALLIES_MAX) {
        oldest->packed_tallies = tallies_pack(oldest->tallies);
        oldest->is_packed = true;
    }
    instance->tallies = ledger_take(ledger, instance);
    instance->tallies->slot = slot;
    ledger->unpacked[slot] = instance;
}

struct keyed_tally *ledger_search(struct ledger *ledger, struct instance *instance, uint64_t key) {
    if (tally_name_of(key).what < FACT_LIMIT)
        key = (uint64_t)ledger->plain_contexts.items[key >> 32] << 32 | (uint32_t)key;
    if (!instance->tallies || instance->is_packed)
        unpack(ledger, instance);
    const size_t capacity = instance->tallies->all.capacity;
    struct keyed_tally *const entry = tallies_get(instance->tallies, key);
    ledger->layout += instance->tallies->all.capacity != capacity;
    return entry;
}

struct tallies *ledger_take(struct ledger *ledger, struct instance *instance) {
    ledger->layout++;
    struct tallies *tallies = instance->tallies;
    if (instance->is_packed)
        tallies = tallies_unpack(instance->packed_tallies);
    else if (!tallies)
        tallies = allocate(1, sizeof *tallies);
    else if (ledger->unpacked[tallies->slot] == instance)
        ledger->unpacked[tallies->slot] = NULL;
    instance->tallies = NULL;
    instance->is_packed = false;
    return tallies;
}
