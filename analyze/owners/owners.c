/* A range is split along the live allocations and their pieces. If none of it is live, it goes to
 * the allocation that is nearest in time, within the tolerance of the clocks.
 *
 * Some traces have no allocation records. There, each 2 MiB block is an owner of its own, and at
 * the end neighbouring blocks are joined into inferred arrays. */
#include "analyze/owners/owners.h"

#include <stdlib.h>

enum { DENSE_TAIL_MIN = 64 << 10 };

void owners_init(struct owners *owners, struct allocation_map *map, bool is_inferring) {
    *owners = (struct owners){
        .map = map, .nobody = allocate(1, sizeof *owners->nobody), .is_inferring = is_inferring};
    *owners->nobody =
        (struct instance){.kind = KIND_UNATTRIBUTED, .references = 1, .died = UINT64_MAX};
}

static void add_part(struct owners *owners, struct instance *owner, uint64_t base, uint64_t end) {
    if (base < end)
        VECTOR_PUSH(&owners->parts, (struct part){owner, base, end - base});
}

static void split_tree(struct owners *owners, void *const *tree, struct instance *around,
                       uint64_t base, uint64_t end) {
    for (struct instance *inner; (inner = instance_overlapping(tree, base, end));
         base = inner->end) {
        split_tree(owners, tree, around, base, inner->base);
        split_tree(owners, &inner->pieces, inner, MAX(base, inner->base), MIN(end, inner->end));
    }
    add_part(owners, around, base, end);
}

static struct instance *nearest_in_time(const struct allocation_map *map, uint64_t base,
                                        uint64_t end, uint64_t time) {
    struct instance *best = NULL;
    uint64_t best_gap = clock_tolerance_ns + 1;
    for (uint64_t i = map->departed.tail; i-- > map->departed.head;) {
        struct instance *const instance = *(struct instance **)deque_at(&map->departed, i);
        if (time - instance->died >= best_gap)
            break;
        if (instance->base < end && base < instance->end) {
            best = instance;
            best_gap = time - instance->died;
        }
    }
    for (uint64_t i = map->upcoming.head; i < map->upcoming.tail; i++) {
        struct instance *const instance = *(struct instance **)deque_at(&map->upcoming, i);
        if (instance->born - time >= best_gap)
            break;
        if (instance->base < end && base < instance->end && instance->base < instance->end)
            return instance;
    }
    return best;
}

static void split_nearby(struct owners *owners, uint64_t base, uint64_t end, uint64_t time) {
    for (struct instance *near;
         base < end && (near = nearest_in_time(owners->map, base, end, time)); base = near->end) {
        split_nearby(owners, base, near->base, time);
        add_part(owners, near, MAX(base, near->base), MIN(end, near->end));
    }
    add_part(owners, owners->nobody, base, end);
}

static void split_inferred(struct owners *owners, uint64_t base, uint64_t end, uint64_t time) {
    while (base < end) {
        const uint64_t block = base / DRIVER_BLOCK_SIZE;
        const uint64_t stop = MIN(end, range_end(block * DRIVER_BLOCK_SIZE, DRIVER_BLOCK_SIZE));
        struct instance *instance = map_get(&owners->inferred, block).pointer;
        if (!instance) {
            instance = allocate(1, sizeof *instance);
            *instance = (struct instance){.base = base,
                                          .born = time,
                                          .died = UINT64_MAX,
                                          .number = ++owners->map->last_number,
                                          .references = 1,
                                          .kind = KIND_INFERRED};
            map_put_pointer(&owners->inferred, block, instance);
        }
        instance->base = MIN(instance->base, base);
        instance->end = MAX(instance->end, stop);
        add_part(owners, instance, base, stop);
        base = stop;
    }
}

void owners_split_live(struct owners *owners, uint64_t address, uint64_t bytes) {
    owners->parts.count = 0;
    split_tree(owners, &owners->map->live, owners->nobody, address, range_end(address, bytes));
}

/* In a sweep, a block has the owner of the one before it. */
static bool follows_sweep(struct owners *owners, uint64_t address, uint64_t bytes) {
    *owners_recent_at(owners, address) = *owners_recent_at(owners, address - DRIVER_BLOCK_SIZE);
    return owners_split_as_before(owners, address, bytes);
}

void owners_split_anew(struct owners *owners, uint64_t address, uint64_t bytes, uint64_t time) {
    const uint64_t end = range_end(address, bytes);
    owners->parts.count = 0;
    if (address == 0 || bytes == 0 || end - address != bytes ||
        (owners->is_inferring && bytes > TRACKED_RECORD_MAX)) {
        VECTOR_PUSH(&owners->parts, (struct part){owners->nobody, address, bytes});
    } else if (owners->is_inferring) {
        split_inferred(owners, address, end, time);
    } else if (!follows_sweep(owners, address, bytes)) {
        owners_split_live(owners, address, bytes);
        struct instance *const first = owners->parts.items[0].owner;
        if (owners->parts.count == 1 && first == owners->nobody) {
            owners->parts.count = 0;
            split_nearby(owners, address, end, time);
        } else if (first != owners->nobody && !first->pieces) {
            *owners_recent_at(owners, address) =
                (struct recent_owner){first, first->base, first->end, owners->map->version};
        }
    }
}

static bool is_inside(const struct instance *piece, const struct instance *pool) {
    while (piece && piece->parent != pool)
        piece = piece->parent;
    return piece != NULL;
}

struct instance *owners_main_part(const struct owners *owners) {
    const struct part *best = &owners->parts.items[0];
    for (size_t i = 1; i < owners->parts.count; i++) {
        const struct part *const part = &owners->parts.items[i];
        if (part->owner == owners->nobody || is_inside(best->owner, part->owner))
            continue;
        if (best->owner == owners->nobody || is_inside(part->owner, best->owner) ||
            part->bytes > best->bytes)
            best = part;
    }
    return best->owner;
}

bool owners_have_several_roots(const struct owners *owners) {
    const struct instance *seen = NULL;
    for (size_t i = 0; i < owners->parts.count; i++) {
        const struct instance *const root = root_of(owners->parts.items[i].owner);
        if (root != owners->nobody && seen && root != seen)
            return true;
        seen = root == owners->nobody ? seen : root;
    }
    return false;
}

static int compare_bases(const void *a, const void *b, void *context) {
    (void)context;
    return COMPARE((*(struct instance *const *)a)->base, (*(struct instance *const *)b)->base);
}

/* Large allocations start on a block, and the driver never migrates past their end. So a block
 * that migrated from its start but not to its end, before one used from its start, ends an array.
 */
static bool continues(const struct instance *before, const struct instance *after) {
    const bool is_tail = before->has_migrated && before->base % DRIVER_BLOCK_SIZE == 0 &&
                         before->end - before->base > DENSE_TAIL_MIN && before->end != after->base;
    return before->base / DRIVER_BLOCK_SIZE + 1 == after->base / DRIVER_BLOCK_SIZE &&
           !(is_tail && after->base % DRIVER_BLOCK_SIZE == 0);
}

static void retire_inferred(struct owners *owners) {
    VECTOR(struct instance *) blocks = {0};
    MAP_EACH (slot, &owners->inferred) {
        VECTOR_PUSH(&blocks, slot->value.pointer);
    }
    VECTOR_SORT(&blocks, compare_bases, NULL);
    uint32_t number = 0;
    for (size_t first = 0, next; first < blocks.count; first = next) {
        struct instance whole = *blocks.items[first];
        for (next = first + 1;
             next < blocks.count && continues(blocks.items[next - 1], blocks.items[next]); next++) {
            whole.end = blocks.items[next]->end;
            whole.born = MIN(whole.born, blocks.items[next]->born);
        }
        whole.number = ++number;
        allocation_map_take_census(owners->map, &whole);
        retire_instance(owners->map->accounts, &whole, blocks.items + first, next - first);
    }
    free(blocks.items);
    map_finish(&owners->inferred);
}

void owners_finish(struct owners *owners) {
    retire_inferred(owners);
    if (owners->nobody->tallies)
        release_instance(owners->map->accounts, owners->nobody);
    else
        free(owners->nobody);
    free(owners->parts.items);
}
