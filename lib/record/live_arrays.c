/* A hash table of address ranges that finds the range that holds an address. A range is filed on
 * the level whose cells, of 4^level bytes, are the smallest that it fits in, under the cell where
 * it starts. A range that holds an address must then be filed under that address's cell or the one
 * before, so a search reads two short chains for each level in use. Unlike in a tree, the cost does
 * not grow with the number of ranges. Most searches end sooner: they first check the range that
 * held the address last time. */
#include "lib/record/live_arrays.h"

#include "lib/base/host.h"
#include "lib/base/shield.h"
#include "lib/record/meta.h"

#include <pthread.h>
#include <stdlib.h>

enum { LEVELS = 32, FIRST_CAPACITY = 256, PIECES_MAX = 1 << 20, HINT_BITS = 15 };
enum layer { ALLOCATIONS, PIECES, LAYER_COUNT };

struct range {
    uint64_t address, bytes;
    uint64_t birth;      /* the table's version when it was added */
    uint64_t search;     /* the last search that returned it */
    uint32_t next;       /* in its chain or in the free list; 0 at the end */
    uint32_t tag;        /* an allocation's serial, or a piece's source */
    uint32_t last_piece; /* of an allocation: its newest piece's index, or 0 */
    uint8_t kind;        /* of an allocation */
};

struct ranges {
    struct range *items; /* item 0 is unused; a free item has 0 bytes */
    uint32_t *chains;
    uint32_t capacity, used, count, first_free;
    uint32_t levels; /* a bit for each level that has ranges */
    uint32_t count_at[LEVELS];
};

struct um_live_arrays um_live_arrays;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ranges layers[LAYER_COUNT];
static uint32_t hints[1 << HINT_BITS]; /* by hash of an address: the allocation that last held it */
static uint64_t search;
static bool has_missed_one;

static unsigned level_of(uint64_t bytes) {
    const unsigned level = bytes > 1 ? (65U - (unsigned)__builtin_clzll(bytes - 1)) / 2 : 0;
    return level < LEVELS ? level : LEVELS - 1;
}

static uint32_t *chain_at(const struct ranges *ranges, unsigned level, uint64_t cell) {
    const uint64_t hash = (cell + ((uint64_t)level << 48)) * 0x9e3779b97f4a7c15;
    return &ranges->chains[hash >> (__builtin_clzll(ranges->capacity) + 1)];
}

static uint32_t *chain_of(const struct ranges *ranges, const struct range *range) {
    const unsigned level = level_of(range->bytes);
    return chain_at(ranges, level, range->address >> 2 * level);
}

static void file(struct ranges *ranges, uint32_t index) {
    uint32_t *const chain = chain_of(ranges, &ranges->items[index]);
    ranges->items[index].next = *chain;
    *chain = index;
}

/* Called only when no item is free, so every item can be filed again. */
static bool grow(struct ranges *ranges) {
    const uint32_t capacity = ranges->capacity ? 2 * ranges->capacity : FIRST_CAPACITY;
    struct um_shield shield;
    um_shield_raise(&shield);
    uint32_t *const chains = capacity ? calloc(capacity, sizeof *chains) : NULL;
    struct range *const items = chains ? realloc(ranges->items, capacity * sizeof *items) : NULL;
    free(items ? ranges->chains : chains);
    um_shield_lower(&shield);
    if (!items)
        return false;
    ranges->items = items;
    ranges->chains = chains;
    ranges->capacity = capacity;
    for (uint32_t index = 1; index <= ranges->used; index++)
        file(ranges, index);
    return true;
}

static void drop(struct ranges *ranges, struct range *range) {
    const uint32_t index = (uint32_t)(range - ranges->items);
    uint32_t *link = chain_of(ranges, range);
    while (*link != index)
        link = &ranges->items[*link].next;
    *link = range->next;
    const unsigned level = level_of(range->bytes);
    if (--ranges->count_at[level] == 0)
        ranges->levels &= ~(1U << level);
    ranges->count--;
    *range = (struct range){.next = ranges->first_free};
    ranges->first_free = index;
}

static bool holds(const struct range *range, uint64_t address) {
    return address - range->address < range->bytes;
}

enum match { HOLDS_ADDRESS, STARTS_AT_ADDRESS };

/* The newest range that matches. `tag` is compared only for STARTS_AT_ADDRESS. */
static inline struct range *find(const struct ranges *ranges, uint64_t address, enum match match,
                                 uint32_t tag) {
    struct range *best = NULL;
    for (uint32_t levels = ranges->levels; levels; levels &= levels - 1) {
        const unsigned level = (unsigned)__builtin_ctz(levels);
        for (uint64_t back = 0; back <= (match == HOLDS_ADDRESS); back++) {
            for (uint32_t index = *chain_at(ranges, level, (address >> 2 * level) - back); index;
                 index = ranges->items[index].next) {
                struct range *const range = &ranges->items[index];
                const bool matches = match == HOLDS_ADDRESS
                                         ? holds(range, address)
                                         : address == range->address && tag == range->tag;
                if (matches && (!best || range->birth > best->birth))
                    best = range;
            }
        }
    }
    return best;
}

static struct range *allocation_at(uint64_t address) {
    const struct ranges *const allocations = &layers[ALLOCATIONS];
    uint32_t *const hint = &hints[address * 0x9e3779b97f4a7c15 >> (64 - HINT_BITS)];
    if (*hint != 0 && *hint <= allocations->used && holds(&allocations->items[*hint], address))
        return &allocations->items[*hint];
    struct range *const found = find(allocations, address, HOLDS_ADDRESS, 0);
    if (found)
        *hint = (uint32_t)(found - allocations->items);
    return found;
}

/* Ignores pieces older than the allocation, which are left over from an earlier one at this
 * address. */
static struct range *piece_at(const struct range *allocation, uint64_t address) {
    if (allocation->last_piece == 0)
        return NULL;
    struct range *piece = &layers[PIECES].items[allocation->last_piece];
    if (!holds(piece, address))
        piece = find(&layers[PIECES], address, HOLDS_ADDRESS, 0);
    return piece && piece->birth > allocation->birth && holds(allocation, piece->address) ? piece
                                                                                          : NULL;
}

static uint64_t next_version(void) {
    const uint64_t version = atomic_load_explicit(&um_live_arrays.version, memory_order_relaxed);
    atomic_store_explicit(&um_live_arrays.version, version + 1, memory_order_release);
    return version + 1;
}

/* Returns its index, or 0 if memory is short. */
static uint32_t add(struct ranges *ranges, struct range range) {
    if (!ranges->first_free && ranges->used + 1 >= ranges->capacity && !grow(ranges))
        return 0;
    const uint32_t index = ranges->first_free ? ranges->first_free : ++ranges->used;
    if (ranges->first_free)
        ranges->first_free = ranges->items[index].next;
    ranges->items[index] = range;
    file(ranges, index);
    ranges->count++;
    ranges->count_at[level_of(range.bytes)]++;
    ranges->levels |= 1U << level_of(range.bytes);
    return index;
}

/* An older allocation that still holds the start address was freed without our seeing it, and is
 * dropped. */
static void add_allocation(const struct um_allocate *made) {
    if (made->bytes == 0)
        return;
    struct range *const stale = allocation_at(made->address);
    if (stale)
        drop(&layers[ALLOCATIONS], stale);
    has_missed_one |=
        !add(&layers[ALLOCATIONS], (struct range){made->address, made->bytes, next_version(),
                                                  .tag = made->serial, .kind = made->kind});
    if (um_live_arrays.low == 0 || made->address < um_live_arrays.low)
        um_live_arrays.low = made->address;
    if (made->address + made->bytes > um_live_arrays.high)
        um_live_arrays.high = made->address + made->bytes;
}

/* A pool need not report that a piece has ended. So old pieces that hold the new piece's start are
 * dropped, unless the new piece is nested in them. */
static bool add_piece(const struct um_piece *piece) {
    struct range *const allocation = allocation_at(piece->address);
    if (!allocation || piece->bytes == 0)
        return true;
    struct ranges *const pieces = &layers[PIECES];
    for (struct range *old; (old = find(pieces, piece->address, HOLDS_ADDRESS, 0));
         drop(pieces, old)) {
        const uint64_t room = old->address + old->bytes - piece->address;
        if (piece->bytes <= room && (piece->bytes < old->bytes || piece->source != old->tag))
            break;
    }
    const struct range range = {piece->address, piece->bytes, next_version(), .tag = piece->source};
    const uint32_t index = pieces->count < PIECES_MAX ? add(pieces, range) : 0;
    allocation->last_piece = index ? index : allocation->last_piece;
    return index != 0;
}

/* A size of 0 removes the range. */
static void resize(struct ranges *ranges, uint64_t address, uint32_t tag, uint64_t bytes) {
    struct range *const range = find(ranges, address, STARTS_AT_ADDRESS, tag);
    if (!range)
        return;
    const uint64_t birth = range->birth;
    drop(ranges, range);
    if (bytes > 0)
        add(ranges, (struct range){address, bytes, birth, .tag = tag});
    next_version();
}

void um_live_arrays_observe(const struct um_event *event) {
    if (um_event_stream(event->type) != UM_STREAM_HOST)
        return;
    bool has_room = true;
    pthread_mutex_lock(&lock);
    if (event->type == UM_EVENT_ALLOCATE)
        add_allocation(&event->allocate);
    else if (event->type == UM_EVENT_FREE)
        resize(&layers[ALLOCATIONS], event->free.address, event->free.serial, 0);
    else if (event->type == UM_EVENT_PIECE)
        has_room = add_piece(&event->piece);
    else if (event->type == UM_EVENT_PIECE_END)
        resize(&layers[PIECES], event->piece_end.address, event->piece_end.source, 0);
    else if (event->type == UM_EVENT_PIECE_RESIZE)
        resize(&layers[PIECES], event->piece_resize.address, event->piece_resize.source,
               event->piece_resize.bytes);
    pthread_mutex_unlock(&lock);
    static struct um_limit_note note;
    if (!has_room)
        um_note_limit(&note, "More than 1,048,576 named pieces were live, so a kernel that was "
                             "passed a later one counts as passed its whole pool.");
}

bool um_live_arrays_begin_search(void) {
    pthread_mutex_lock(&lock);
    search++;
    return !has_missed_one;
}

void um_live_arrays_end_search(void) {
    pthread_mutex_unlock(&lock);
}

bool um_live_arrays_find_new(uint64_t address, struct um_array *array) {
    struct range *const allocation = allocation_at(address);
    if (!allocation)
        return false;
    struct range *const piece = piece_at(allocation, address);
    struct range *const found = piece ? piece : allocation;
    if (found->search == search)
        return false;
    found->search = search;
    *array = (struct um_array){found->address, found->bytes};
    return true;
}

uint64_t um_live_arrays_room_at(uint64_t address, enum um_memory *kind) {
    pthread_mutex_lock(&lock);
    const struct range *const allocation = allocation_at(address);
    const uint64_t room = allocation ? allocation->address + allocation->bytes - address : 0;
    if (allocation)
        *kind = allocation->kind;
    pthread_mutex_unlock(&lock);
    return room;
}

void um_live_arrays_forget(void) {
    UM_ABANDON(layers);
    layers[ALLOCATIONS] = layers[PIECES] = (struct ranges){0};
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
