/* Live allocations are kept in a search tree by address, and each has a tree of the named pieces
 * inside it. The host's and the GPU's clocks differ, so a record can be stamped just before its
 * allocation or just after the free. For those, the map also keeps the allocations that are about
 * to begin and those that have just ended. */
#include "analyze/owners/allocation_map.h"

#include "analyze/base/strings.h"

#include <search.h>
#include <stdlib.h>

enum { VIEW_SLACK_BYTES = 256, NEAR_SEARCHED = 256 };

/* Instances in one tree never overlap. So treating overlapping ranges as equal lets a search find
 * the instance that holds an address. */
static int compare_ranges(const void *left, const void *right) {
    const struct instance *const a = left;
    const struct instance *const b = right;
    return a->end <= b->base ? -1 : a->base >= b->end;
}

struct instance *instance_overlapping(void *const *tree, uint64_t base, uint64_t end) {
    struct instance key;
    key.base = base;
    key.end = end;
    struct instance *const *const node = base < end ? tfind(&key, tree, compare_ranges) : NULL;
    return node ? *node : NULL;
}

static struct instance *holder(void *const *tree, uint64_t address) {
    return instance_overlapping(tree, address, range_end(address, 1));
}

void allocation_map_init(struct allocation_map *map, struct accounts *accounts) {
    *map = (struct allocation_map){.accounts = accounts,
                                   .upcoming.item_size = sizeof(struct instance *),
                                   .departed.item_size = sizeof(struct instance *)};
}

static struct instance *instance_create(struct allocation_map *map, uint64_t time, uint64_t base,
                                        uint64_t bytes, uint32_t log_stack) {
    struct instance *const instance = allocate(1, sizeof *instance);
    *instance = (struct instance){.base = base,
                                  .end = range_end(base, bytes),
                                  .born = time,
                                  .died = UINT64_MAX,
                                  .number = ++map->last_number,
                                  .log_stack = log_stack,
                                  .references = 1};
    return instance;
}

static void give_name(struct instance *instance, uint32_t name, enum naming naming) {
    if (name != 0 && naming >= instance->naming) {
        instance->name = name;
        instance->naming = (uint8_t)naming;
    }
}

static void **siblings_of(struct allocation_map *map, const struct instance *instance) {
    return instance->parent ? &instance->parent->pieces : &map->live;
}

static bool takes_gpu_memory(const struct instance *instance) {
    return instance->depth == 0 && !is_host_kind(instance->kind);
}

/* NULL for a piece, which lies in memory that is counted already. */
static uint64_t *total_for(struct allocation_map *map, const struct instance *instance) {
    if (instance->depth > 0)
        return NULL;
    if (instance->kind == KIND_PINNED)
        return &map->pinned_bytes;
    return instance->kind == KIND_SYSTEM ? &map->system_bytes : &map->managed_bytes;
}

static bool has_used_instance(const struct allocation_map *map, uint64_t base, uint64_t end) {
    for (const struct instance *other; (other = instance_overlapping(&map->live, base, end));
         base = other->end) {
        if (other->has_history || has_used_instance(map, base, other->base))
            return true;
    }
    return false;
}

/* Clears the history of a new allocation's pages, except those that it shares with a neighbour. */
void allocation_map_start_history(struct allocation_map *map, struct instance *root) {
    if (is_recorded_kind(root->kind)) {
        const uint64_t first = root->base / GRAIN_SIZE * GRAIN_SIZE;
        const uint64_t last = (root->end - 1) / GRAIN_SIZE * GRAIN_SIZE;
        const uint64_t first_end = range_end(first, GRAIN_SIZE);
        const uint64_t last_end = range_end(last, GRAIN_SIZE);
        const bool shares_first = (first < root->base || root->end < first_end) &&
                                  has_used_instance(map, first, first_end);
        const bool shares_last = root->end < last_end && has_used_instance(map, last, last_end);
        pages_forget(&map->pages, shares_first ? first_end : first, shares_last ? last : last_end);
    }
    root->has_history = true;
}

static bool holds_user(const struct deque *instances, uint64_t base, uint64_t end) {
    for (uint64_t i = instances->head; i < MIN(instances->tail, instances->head + NEAR_SEARCHED);
         i++) {
        const struct instance *const instance = *(struct instance **)deque_at(instances, i);
        if (instance->has_history && instance->base < end && base < instance->end)
            return true;
    }
    return false;
}

static bool is_block_needed(const void *context, uint64_t base) {
    const struct allocation_map *const map = context;
    const uint64_t end = range_end(base, DRIVER_BLOCK_SIZE);
    return instance_overlapping(&map->live, base, end) || holds_user(&map->departed, base, end) ||
           holds_user(&map->upcoming, base, end);
}

void allocation_map_take_census(struct allocation_map *map, struct instance *instance) {
    struct census *const census = allocate(1, sizeof *census);
    pages_take_census(&map->pages, instance->base, instance->end, census);
    /* The host has written a View's header, so the faults in that block do not look like first
     * ones. */
    struct marked_ranges *const touched = &census->sets[SET_FIRST_TOUCHED];
    if (instance->has_view && touched->count > 0 && touched->items[0].offset <= DRIVER_BLOCK_SIZE) {
        touched->bytes += touched->items[0].offset;
        touched->items[0].offset = 0;
    }
    map_put_pointer(&map->accounts->censuses, instance->number, census);
    instance->has_census = true;
}

static void close_instance(struct allocation_map *map, struct instance *instance, uint64_t time) {
    while (instance->pieces)
        close_instance(map, *(struct instance **)instance->pieces, time);
    tdelete(instance, siblings_of(map, instance), compare_ranges);
    uint64_t *const total = total_for(map, instance);
    if (total)
        *total -= instance->end - instance->base;
    if (instance->passed_until && is_host_kind(instance->kind))
        map->passed_host_bytes -= instance->end - instance->base;
    instance->died = time;
    instance->is_free_paused = map->accounts->is_paused;
    map->last_free = takes_gpu_memory(instance) ? time : map->last_free;
    call_paths_free(&map->accounts->paths, instance->log_stack);
    if (instance->has_history ||
        (instance->tallies && instance->end - instance->base >= SCALAR_PART_BYTES))
        allocation_map_take_census(map, instance);
    if (instance->has_history)
        pages_vacate(&map->pages, instance->base, instance->end);
    if (instance->parent)
        release_instance(map->accounts, instance);
    else
        *(struct instance **)deque_push(&map->departed) = instance;
}

static void close_overlapping(struct allocation_map *map, void *const *tree, uint64_t base,
                              uint64_t end, uint64_t time) {
    for (struct instance *other; (other = instance_overlapping(tree, base, end));)
        close_instance(map, other, time);
}

static void meet_neighbours(struct allocation_map *map, struct instance *root) {
    const uint64_t first = root->base / DRIVER_BLOCK_SIZE * DRIVER_BLOCK_SIZE;
    struct instance *const neighbours[] = {
        instance_overlapping(&map->live, first, root->base),
        instance_overlapping(&map->live, root->end, end_in_block(root->end - 1, UINT64_MAX))};
    for (size_t i = 0; i < COUNT_OF(neighbours); i++) {
        if (neighbours[i])
            neighbours[i]->shares_block = root->shares_block = true;
    }
}

/* Any instance that still occupies these addresses must have been freed without a record, so it is
 * closed first. */
static void open_instance(struct allocation_map *map, struct instance *instance) {
    void **const siblings = siblings_of(map, instance);
    close_overlapping(map, siblings, instance->base, instance->end, instance->born);
    instance->follows_free = map->last_free && instance->born - map->last_free < clock_tolerance_ns;
    if (instance->base == instance->end || !tsearch(instance, siblings, compare_ranges)) {
        release_instance(map->accounts, instance);
        return;
    }
    uint64_t *const total = total_for(map, instance);
    if (total)
        *total += instance->end - instance->base;
    if (!instance->parent)
        meet_neighbours(map, instance);
    call_paths_allocate(&map->accounts->paths, instance->log_stack);
    map->peak_managed_bytes = MAX(map->peak_managed_bytes, map->managed_bytes);
}

static void retire_departed(struct allocation_map *map, uint64_t time) {
    for (struct deque *const departed = &map->departed; deque_count(departed) > 0;
         departed->head++) {
        struct instance *const instance = *(struct instance **)deque_at(departed, departed->head);
        if (time != UINT64_MAX && instance->died + clock_tolerance_ns >= time)
            break;
        const bool has_history = instance->has_history;
        instance->has_history = false;
        if (has_history)
            pages_release(&map->pages, instance->base, instance->end, is_block_needed, map);
        release_instance(map->accounts, instance);
    }
}

void allocation_map_announce(struct allocation_map *map, const struct um_event *event) {
    const struct um_allocate *const record = &event->allocate;
    struct instance *const instance =
        instance_create(map, event->time, record->address, record->bytes, record->stack);
    instance->serial = record->serial;
    instance->is_pooled = record->is_pooled;
    instance->kind = record->kind == UM_MEMORY_STATIC   ? KIND_STATIC
                     : record->kind == UM_MEMORY_SYSTEM ? KIND_SYSTEM
                     : record->kind == UM_MEMORY_PINNED ? KIND_PINNED
                                                        : KIND_MANAGED;
    give_name(instance, catalog_demangled(map->accounts->catalog, record->name), NAMED_BY_SYMBOL);
    *(struct instance **)deque_push(&map->upcoming) = instance;
}

/* Kokkos aligns a host View inside its malloc block, so there it need not start at the base. */
static bool is_filled_by_view(const struct instance *instance, const struct um_piece *view) {
    return !instance->has_view &&
           (instance->base == view->address || is_host_kind(instance->kind)) &&
           range_end(view->bytes, VIEW_SLACK_BYTES) >= instance->end - instance->base;
}

/* Kokkos gives these labels to kokkos_malloc's blocks and to every Kokkos::vector, so their callers
 * tell more. */
static bool is_placeholder(struct accounts *accounts, uint32_t label, const struct instance *view) {
    const char *const text = or_empty(profile_string(accounts->catalog->profile, label));
    return (strcmp(text, "no-label") == 0 || strcmp(text, "Vector") == 0) &&
           call_path_of(&accounts->paths, view->log_stack);
}

static void add_piece(struct allocation_map *map, const struct um_piece *record, uint64_t time) {
    struct instance *parent = holder(&map->live, record->address);
    if (!parent || record->bytes == 0)
        return;
    const uint64_t end = MIN(range_end(record->address, record->bytes), parent->end);
    for (struct instance *inner; (inner = holder(&parent->pieces, record->address));
         parent = inner) {
        const bool is_replaced = inner->source == record->source &&
                                 (inner->source == UM_PIECE_KOKKOS ||
                                  (inner->base == record->address && inner->end == end));
        if (end > inner->end || is_replaced)
            break;
        if (inner->depth == PIECE_DEPTH_MAX) {
            limit_check(&map->accounts->catalog->passed, LIMIT_PIECE_DEPTH, true);
            break;
        }
    }
    const bool is_view = record->source == UM_PIECE_KOKKOS;
    struct instance *named = parent;
    if (!is_view || !is_filled_by_view(parent, record)) {
        named = instance_create(map, time, record->address, end - record->address, record->stack);
        named->parent = parent;
        parent->references++;
        parent->has_had_pieces = true;
        named->kind = record->source == UM_PIECE_PINNED ? KIND_PINNED : parent->kind;
        if (record->source == UM_PIECE_PINNED)
            give_name(named, parent->name, NAMED_BY_SYMBOL);
        named->depth = parent->depth + 1;
        named->source = record->source;
    }
    named->has_view |= is_view;
    map->accounts->has_views |= is_view;
    const uint32_t name = catalog_string(map->accounts->catalog, record->name);
    if (!is_view || !is_placeholder(map->accounts, name, named))
        give_name(named, name, is_view ? NAMED_BY_KOKKOS : NAMED_BY_NVTX);
    if (named != parent)
        open_instance(map, named);
}

/* The innermost piece from `source` that starts at the address. */
static struct instance *find_piece(const struct allocation_map *map, uint64_t address,
                                   uint8_t source) {
    struct instance *found = NULL;
    for (struct instance *at = holder(&map->live, address); at; at = holder(&at->pieces, address)) {
        if (at->depth > 0 && at->base == address && at->source == source)
            found = at;
    }
    return found;
}

static void resize_piece(struct allocation_map *map, struct instance *piece, uint64_t bytes,
                         uint64_t time) {
    const uint64_t end = MIN(range_end(piece->base, bytes), piece->parent->end);
    if (bytes == 0) {
        close_instance(map, piece, time);
        return;
    }
    close_overlapping(map, &piece->parent->pieces, piece->end, end, time);
    close_overlapping(map, &piece->pieces, end, piece->end, time);
    piece->end = end;
}

void allocation_map_apply(struct allocation_map *map, const struct um_event *event) {
    map->version++;
    struct instance *instance;
    switch (event->type) {
    case UM_EVENT_ALLOCATE:
        open_instance(map, *(struct instance **)deque_at(&map->upcoming, map->upcoming.head++));
        break;
    case UM_EVENT_FREE:
        instance = holder(&map->live, event->free.address);
        if (instance && instance->base == event->free.address &&
            (event->free.serial == 0 || event->free.serial == instance->serial))
            close_instance(map, instance, event->time);
        break;
    case UM_EVENT_PIECE:
        add_piece(map, &event->piece, event->time);
        break;
    case UM_EVENT_PIECE_RESIZE:
        instance = find_piece(map, event->piece_resize.address, event->piece_resize.source);
        if (instance)
            resize_piece(map, instance, event->piece_resize.bytes, event->time);
        break;
    case UM_EVENT_PIECE_END:
        instance = find_piece(map, event->piece_end.address, event->piece_end.source);
        if (instance)
            close_instance(map, instance, event->time);
        break;
    default:
        instance = holder(&map->live, event->name.address);
        for (struct instance *inner;
             instance && (inner = holder(&instance->pieces, event->name.address));)
            instance = inner;
        if (instance)
            give_name(instance, catalog_string(map->accounts->catalog, event->name.name),
                      NAMED_BY_NVTX);
    }
    if (event->type == UM_EVENT_ALLOCATE || event->type == UM_EVENT_FREE)
        retire_departed(map, event->time);
}

void allocation_map_finish(struct allocation_map *map) {
    while (map->live) {
        close_instance(map, *(struct instance **)map->live, UINT64_MAX);
        retire_departed(map, UINT64_MAX);
    }
    while (deque_count(&map->upcoming) > 0)
        release_instance(map->accounts,
                         *(struct instance **)deque_at(&map->upcoming, map->upcoming.head++));
    retire_departed(map, UINT64_MAX);
    deque_finish(&map->upcoming);
    deque_finish(&map->departed);
    page_table_finish(&map->pages);
}
