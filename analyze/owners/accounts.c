/* Each instance has a small table of tallies, keyed by the code, the GPU and the kind of event. A
 * cache of recent look-ups spares most events the search. A million instances can be live, so only
 * the last UNPACKED_MAX that were used keep their table as it is, and the others are packed. */
#include "analyze/owners/accounts.h"

#include "analyze/base/units.h"

#include <stdio.h>
#include <stdlib.h>

/* Packing a pool with a tally for each of its pieces, over and over, would take quadratic time. */
enum { PACKED_TALLIES_MAX = 256 };

void accounts_init(struct accounts *accounts, struct catalog *catalog,
                   const struct observer *observer) {
    accounts->catalog = accounts->shortlist.catalog = catalog;
    accounts->observer = observer;
    accounts->paths.stacks = &catalog->stacks;
    book_init(&accounts->book, catalog);
    accounts->ranges.given.key_size = sizeof(struct range_key);
    accounts->contexts.key_size = sizeof(struct context);
    VECTOR_PUSH(&accounts->plain_contexts, 0);
}

void accounts_finish(struct accounts *accounts) {
    shortlist_finish(&accounts->shortlist);
    interner_finish(&accounts->contexts);
    free(accounts->plain_contexts.items);
    call_paths_finish(&accounts->paths);
    book_finish(&accounts->book);
    row_ranges_finish(&accounts->ranges);
    capacity_finish(&accounts->capacity);
    struct map *const emptied[] = {&accounts->host_codes, &accounts->advice, &accounts->prefetches,
                                   &accounts->censuses, &accounts->placements};
    for (size_t i = 0; i < COUNT_OF(emptied); i++)
        map_finish(emptied[i]);
}

struct context_id accounts_context(struct accounts *accounts, struct context context) {
    if (!(accounts->catalog->shown & DIMENSION(THREAD)))
        context.detail.thread = 0;
    const struct context_id id = {interner_add(&accounts->contexts, &context)};
    if (id.number < accounts->plain_contexts.count)
        return id;
    accounts->catalog->passed.bits |=
        shortlist_path_at(&accounts->shortlist, context.path).passed.bits;
    VECTOR_PUSH(&accounts->plain_contexts, id.number);
    context.detail = (struct detail){0};
    const struct context_id plain = accounts_context(accounts, context);
    accounts->plain_contexts.items[id.number] = plain.number;
    return id;
}

struct context accounts_context_of(const struct accounts *accounts, struct context_id id) {
    return id.number ? *(const struct context *)interner_key(&accounts->contexts, id.number)
                     : (struct context){0};
}

struct cell accounts_cell_of(const struct accounts *accounts, struct context context,
                             struct gpu_slot gpu, uint32_t cause) {
    return (struct cell){.region = context.detail.region,
                         .kernel = context.detail.kernel,
                         .stack = context.stack,
                         .cause = cause,
                         .device = catalog_device(accounts->catalog, gpu).id,
                         .thread = context.detail.thread,
                         .rank = accounts->catalog->process_key.rank};
}

struct cell accounts_cell(const struct accounts *accounts, struct origin origin, uint32_t cause) {
    return accounts_cell_of(accounts, accounts_context_of(accounts, origin.context), origin.gpu,
                            cause);
}

struct advised *accounts_advised(struct map *by_instance, const struct instance *root) {
    return map_ensure(by_instance, root->number, sizeof(struct advised));
}

uint64_t accounts_row(struct accounts *accounts, const struct instance *instance) {
    const struct call_path *const path = call_path_of(&accounts->paths, instance->log_stack);
    uint64_t row = (uint64_t)instance->name << 32 | (path ? path->site->location : 0);
    if (path && !instance->name)
        row = (uint64_t)(UINT32_MAX - path->twin) << 32 | path->stack;
    if (row == 0 || accounts->catalog->profile->dimensions & DIMENSION(INSTANCE))
        row = (uint64_t)UINT32_MAX << 32 | instance->number;
    return row;
}

uint32_t accounts_name(struct accounts *accounts, const struct instance *instance) {
    if (instance->name)
        return instance->name;
    const struct call_path *const path = call_path_of(&accounts->paths, instance->log_stack);
    if (path)
        return path->name;
    char name[64] = "(unattributed)";
    if (instance->kind != KIND_UNATTRIBUTED)
        snprintf(name, sizeof name, "#%u (%s)", instance->number,
                 bytes_text(instance->end - instance->base).text);
    return interner_add(&accounts->catalog->profile->strings, name);
}

struct context_id accounts_partner(struct accounts *accounts, const struct instance *instance) {
    if (!instance || !is_recorded_kind(instance->kind))
        return (struct context_id){0};
    const struct call_path *const path =
        instance->name ? NULL : call_path_of(&accounts->paths, instance->log_stack);
    return accounts_context(accounts,
                            (struct context){.stack = path ? path->stack : 0,
                                             .partner = accounts_name(accounts, instance)});
}

static void unpack(struct accounts *accounts, struct instance *instance) {
    const uint32_t slot = accounts->next_slot++ % UNPACKED_MAX;
    struct instance *const oldest = accounts->unpacked[slot];
    if (oldest && oldest->tallies->all.count <= PACKED_TALLIES_MAX) {
        oldest->packed_tallies = tallies_pack(oldest->tallies);
        oldest->is_packed = true;
    }
    instance->tallies = accounts_take(accounts, instance);
    instance->tallies->slot = slot;
    accounts->unpacked[slot] = instance;
}

struct keyed_tally *accounts_search(struct accounts *accounts, struct instance *instance,
                                    uint64_t key) {
    if (tally_name_of(key).what < FACT_LIMIT)
        key = (uint64_t)accounts->plain_contexts.items[key >> 32] << 32 | (uint32_t)key;
    if (!instance->tallies || instance->is_packed)
        unpack(accounts, instance);
    const size_t capacity = instance->tallies->all.capacity;
    struct keyed_tally *const entry = tallies_get(instance->tallies, key);
    accounts->layout += instance->tallies->all.capacity != capacity;
    return entry;
}

struct tallies *accounts_take(struct accounts *accounts, struct instance *instance) {
    accounts->layout++;
    struct tallies *tallies = instance->tallies;
    if (instance->is_packed)
        tallies = tallies_unpack(instance->packed_tallies);
    else if (!tallies)
        tallies = allocate(1, sizeof *tallies);
    else if (accounts->unpacked[tallies->slot] == instance)
        accounts->unpacked[tallies->slot] = NULL;
    instance->tallies = NULL;
    instance->is_packed = false;
    return tallies;
}

struct placement *accounts_placement(struct accounts *accounts, struct instance *instance) {
    instance->has_placement = true;
    return map_ensure(&accounts->placements, instance->number, sizeof(struct placement));
}
