/* A scan event names a slot, and the thread may put another set there before the kernel begins. So
 * a scan keeps a reference to the set that the slot had at the time. */
#include "analyze/attribute/passed.h"

#include <stdlib.h>

/* A node in a graph's loop runs again, so scans stay a while after their kernels have begun. */
enum { BEGUN_SCANS_KEPT = 4096 };

struct array_set {
    size_t references;
    uint32_t expected; /* it is whole once it has this many */
    VECTOR(struct address_range) arrays;
};

struct scan {
    struct array_set *set; /* NULL if it is empty */
    uint32_t node, correlation;
    uint8_t outcome;
    bool has_begun;
};

void passed_init(struct passed *passed) {
    *passed = (struct passed){.scans.item_size = sizeof(struct scan)};
}

static void release_set(void *pointer) {
    struct array_set *const set = pointer;
    if (set && --set->references == 0) {
        free(set->arrays.items);
        free(set);
    }
}

static uint64_t key_of_slot(uint32_t thread, uint32_t slot) {
    return (uint64_t)thread << 32 | slot;
}

static uint64_t key_of_kernel(uint32_t correlation, uint32_t node) {
    return (uint64_t)node << 32 | correlation;
}

static void forget_oldest(struct passed *passed) {
    const struct scan *const scan = deque_at(&passed->scans, passed->scans.head++);
    const uint64_t key = key_of_kernel(scan->correlation, scan->node);
    if (map_get(&passed->by_kernel, key).number == passed->scans.head)
        map_remove(&passed->by_kernel, key);
    release_set(scan->set);
}

void passed_finish(struct passed *passed) {
    while (deque_count(&passed->scans) > 0)
        forget_oldest(passed);
    deque_finish(&passed->scans);
    map_finish(&passed->by_kernel);
    map_finish_with(&passed->sets, release_set);
    free(passed->found.items);
}

/* A set with a gap, which a damaged block can leave, never becomes whole. */
static void add_array(struct passed *passed, const struct um_passed *record) {
    const uint64_t key = key_of_slot(record->thread, record->slot);
    struct array_set *set = map_get(&passed->sets, key).pointer;
    if (!set || record->index == 0 || record->index != set->arrays.count ||
        record->count != set->expected) {
        release_set(set);
        set = allocate(1, sizeof *set);
        *set = (struct array_set){.references = 1, .expected = record->count};
        map_put_pointer(&passed->sets, key, set);
    }
    if (record->index == set->arrays.count && record->index < set->expected)
        VECTOR_PUSH(&set->arrays, (struct address_range){
                                      record->address, range_end(record->address, record->bytes)});
}

static bool is_oldest_spent(const struct deque *scans) {
    return deque_count(scans) >= LAUNCHES_KEPT ||
           (deque_count(scans) >= BEGUN_SCANS_KEPT &&
            ((const struct scan *)deque_at(scans, scans->head))->has_begun);
}

static void add_scan(struct passed *passed, const struct um_scan *record) {
    while (is_oldest_spent(&passed->scans))
        forget_oldest(passed);
    struct scan scan = {NULL, record->node, record->correlation,
                        MIN(record->outcome, UM_UNSCANNED_UNSEEN), false};
    if (record->outcome == UM_SCANNED && record->slot != 0) {
        scan.set = map_get(&passed->sets, key_of_slot(record->thread, record->slot)).pointer;
        if (scan.set && scan.set->arrays.count == scan.set->expected)
            scan.set->references++;
        else
            scan =
                (struct scan){NULL, record->node, record->correlation, UM_UNSCANNED_UNSEEN, false};
    }
    *(struct scan *)deque_push(&passed->scans) = scan;
    map_put_number(&passed->by_kernel, key_of_kernel(scan.correlation, scan.node),
                   passed->scans.tail);
}

void passed_announce(struct passed *passed, const struct um_event *event) {
    if (event->type == UM_EVENT_PASSED)
        add_array(passed, &event->passed);
    else if (event->scan.correlation != 0) /* without ids, any kernel could be its own */
        add_scan(passed, &event->scan);
}

/* The innermost that holds all of the range. A piece is logged as the program gave it, and so may
 * reach past the end of its pool. */
static struct instance *holder_of(const struct allocation_map *allocations,
                                  struct address_range range) {
    const uint64_t next = range_end(range.base, 1);
    struct instance *found = instance_overlapping(&allocations->live, range.base, next);
    for (struct instance *inner; found &&
                                 (inner = instance_overlapping(&found->pieces, range.base, next)) &&
                                 inner->end >= MIN(range.end, found->end);)
        found = inner;
    return found;
}

static int compare_numbers(const void *a, const void *b, void *context) {
    (void)context;
    return COMPARE((*(struct instance *const *)a)->number, (*(struct instance *const *)b)->number);
}

struct passed_arrays passed_to(struct passed *passed, const struct allocation_map *allocations,
                               const struct um_operation *kernel) {
    const uint64_t token =
        map_get(&passed->by_kernel, key_of_kernel(kernel->correlation, kernel->node)).number;
    struct scan *const scan = token ? deque_at(&passed->scans, token - 1) : NULL;
    if (!scan)
        return (struct passed_arrays){.outcome = UM_UNSCANNED_UNSEEN};
    scan->has_begun = true;
    passed->found.count = 0;
    for (size_t i = 0; scan->set && i < scan->set->arrays.count; i++) {
        struct instance *const instance = holder_of(allocations, scan->set->arrays.items[i]);
        if (instance)
            VECTOR_PUSH(&passed->found, instance);
    }
    VECTOR_SORT(&passed->found, compare_numbers, NULL);
    size_t count = 0;
    for (size_t i = 0; i < passed->found.count; i++) {
        if (count == 0 || passed->found.items[count - 1] != passed->found.items[i])
            passed->found.items[count++] = passed->found.items[i];
    }
    return (struct passed_arrays){scan->outcome, passed->found.items, count};
}
