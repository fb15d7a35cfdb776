#include "analyze/attribute/recent_hints.h"

#include "analyze/attribute/hint_set.h"
#include "analyze/pages/blocks.h"

#include <stdlib.h>

/* Addresses are cut into cells of 32 KiB, and of 8 times that at each further level. A range
 * belongs to the first level whose cells are as large, where it touches two at most. */
enum { FIRST_SHIFT = 15, LEVEL_SHIFT = 3, BLOCK_LEVEL = 2, LAST_LEVEL = 16, BUCKETS = 2048 };
_Static_assert(2 * (LAST_LEVEL + 2) + 1 <= UNION_SETS_MAX, "a search could overflow its union");

enum { SLOT_BITS = 12 };

struct hint_index {
    struct hint_set all;
    struct hint_set blind;   /* without an address */
    struct hint_set running; /* they could be */
    struct hint_set begun;   /* they could be running, or are done */
    struct hint_set taking;  /* they could be running, and not towards the host */
    uint32_t levels;         /* a bit for each that has been used */
    /* By a hash of the cell. Up to a block, the size of a record, hints are also among the smaller
     * ones of each level above their own. */
    struct hint_set buckets[BUCKETS];
    /* A tree of maxima over the calls in `taking`. A leaf holds its call's remaining bytes plus 1
     * in the high bits, and its slot in the low bits. */
    uint64_t most_left[2 * HINTS_KEPT];
    /* The last answer of recent_hints_largest, and the end of the hints that were due then. */
    const struct hint *largest;
    uint64_t largest_end; /* 0 once a hint has changed */
};

void recent_hints_finish(struct recent_hints *recent) {
    deque_finish(&recent->hints);
    map_finish(&recent->waiting);
    free(recent->index);
}

static struct hint *hint_at(const struct recent_hints *recent, uint64_t position) {
    return deque_at(&recent->hints, position);
}

static unsigned level_of(uint64_t bytes) {
    unsigned level = 0;
    while (level < LAST_LEVEL && bytes > UINT64_C(1) << (FIRST_SHIFT + LEVEL_SHIFT * level))
        level++;
    return level;
}

struct bucket_pair {
    struct hint_set *first, *last;
};

static struct bucket_pair buckets_of(struct hint_index *index, uint64_t address, uint64_t bytes,
                                     unsigned level, bool of_smaller) {
    const unsigned shift = FIRST_SHIFT + LEVEL_SHIFT * level;
    const uint64_t last = range_end(address, bytes - (bytes > 0));
    const uint64_t offset = (2 * (uint64_t)level + of_smaller) * 613;
    return (struct bucket_pair){&index->buckets[((address >> shift) + offset) % BUCKETS],
                                &index->buckets[((last >> shift) + offset) % BUCKETS]};
}

static void index_range(struct hint_index *index, const struct hint *hint, bool is_member) {
    hint_set_put(&index->all, hint->position, is_member);
    if (hint->address == 0) {
        hint_set_put(&index->blind, hint->position, is_member);
        return;
    }
    const unsigned own = level_of(hint->bytes);
    index->levels |= 1U << own;
    for (unsigned level = own; level <= MAX(own, BLOCK_LEVEL); level++) {
        const struct bucket_pair pair =
            buckets_of(index, hint->address, hint->bytes, level, level > own);
        hint_set_put(pair.first, hint->position, is_member);
        hint_set_put(pair.last, hint->position, is_member);
    }
}

/* Several calls for one range can be queued; one behind a kernel that has not begun must wait. */
static bool could_be_running(const struct hint *hint) {
    return hint->is_prefetch && (hint->address == 0 || hint->bytes_served < hint->bytes) &&
           hint->queued_behind == 0;
}

static void index_state(struct hint_index *index, const struct hint *hint) {
    const bool is_running = could_be_running(hint);
    const bool is_taking = is_running && !is_on_host(hint->location);
    hint_set_put(&index->running, hint->position, is_running);
    hint_set_put(&index->taking, hint->position, is_taking);
    hint_set_put(&index->begun, hint->position,
                 is_running || (hint->is_prefetch && hint->bytes_served >= hint->bytes));
    const uint64_t slot = hint->position % HINTS_KEPT;
    const uint64_t left =
        MIN(hint->bytes - MIN(hint->bytes, hint->bytes_served), UINT64_MAX >> (SLOT_BITS + 1));
    uint64_t best = is_taking ? (left + 1) << SLOT_BITS | slot : 0;
    for (size_t node = HINTS_KEPT + slot; node > 0 && index->most_left[node] != best; node /= 2) {
        index->most_left[node] = best;
        best = MAX(best, index->most_left[node ^ 1]);
    }
    index->largest_end = 0;
}

bool recent_hints_add(struct recent_hints *recent, struct hint hint) {
    if (!recent->index) {
        recent->index = allocate(1, sizeof *recent->index);
        recent->hints.item_size = sizeof hint;
    }
    bool was_waiting = false;
    if (deque_count(&recent->hints) == HINTS_KEPT) {
        const struct hint *const oldest = hint_at(recent, recent->hints.head++);
        was_waiting = oldest->queued_behind != 0 && oldest->bytes_served == 0;
        index_range(recent->index, oldest, false);
        if (map_get(&recent->waiting, oldest->queued_behind).number == recent->hints.head)
            map_remove(&recent->waiting, oldest->queued_behind);
    }
    hint.position = recent->hints.tail;
    if (hint.queued_behind != 0) {
        hint.next_waiting = map_get(&recent->waiting, hint.queued_behind).number;
        map_put_number(&recent->waiting, hint.queued_behind, hint.position + 1);
    }
    *(struct hint *)deque_push(&recent->hints) = hint;
    index_range(recent->index, &hint, true);
    index_state(recent->index, &hint);
    return !was_waiting;
}

void recent_hints_wake(struct recent_hints *recent, uint64_t launch) {
    for (uint64_t next = map_get(&recent->waiting, launch).number; next > recent->hints.head;) {
        struct hint *const hint = hint_at(recent, next - 1);
        hint->queued_behind = 0;
        index_state(recent->index, hint);
        next = hint->next_waiting;
    }
    map_remove(&recent->waiting, launch);
}

void recent_hints_serve(struct recent_hints *recent, struct hint *hint, uint64_t bytes,
                        uint64_t time) {
    hint->bytes_served += bytes;
    hint->active_at = time;
    index_state(recent->index, hint);
}

/* The position of the first hint from `time` on. */
static uint64_t first_since(const struct recent_hints *recent, uint64_t time) {
    uint64_t first = recent->hints.head;
    if (hint_at(recent, recent->hints.tail - 1)->time < time)
        return recent->hints.tail;
    for (uint64_t end = recent->hints.tail - 1; first < end;) {
        const uint64_t middle = first + (end - first) / 2;
        if (hint_at(recent, middle)->time < time)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

static bool covers(const struct hint *hint, const struct um_migration *migration) {
    if (hint->address == 0)
        return true;
    const bool is_to_host = migration->direction == UM_COUNTER_DTOH;
    const bool is_same_way =
        !hint->is_prefetch || hint->location == UM_LOCATION_UNKNOWN ||
        (is_on_host(hint->location)
             ? is_to_host
             : !is_to_host && (uint32_t)hint->location_id == migration->device);
    return is_same_way && hint->address < range_end(migration->address, migration->bytes) &&
           migration->address < range_end(hint->address, hint->bytes);
}

struct search {
    const struct recent_hints *recent;
    const struct um_migration *migration;
    struct hint_union nearby;
};

static void add_buckets(struct search *search, unsigned level, bool of_smaller) {
    const struct bucket_pair pair = buckets_of(search->recent->index, search->migration->address,
                                               search->migration->bytes, level, of_smaller);
    hint_union_add(&search->nearby, pair.first);
    if (pair.last != pair.first)
        hint_union_add(&search->nearby, pair.last);
}

static void search_init(struct search *search, const struct recent_hints *recent,
                        const struct um_migration *migration) {
    const struct hint_index *const index = recent->index;
    const unsigned own = level_of(migration->bytes);
    search->recent = recent;
    search->migration = migration;
    search->nearby.count = search->nearby.used = 0;
    hint_union_add(&search->nearby, own > BLOCK_LEVEL ? &index->all : &index->blind);
    if (own > BLOCK_LEVEL)
        return;
    if (index->levels % (1U << own) != 0)
        add_buckets(search, own, true);
    for (uint32_t levels = index->levels >> own << own; levels; levels &= levels - 1)
        add_buckets(search, (unsigned)__builtin_ctz(levels), false);
}

static struct hint *last_covering(const struct search *search, const struct hint_set *filter,
                                  uint64_t first, uint64_t end) {
    while (hint_union_previous(&search->nearby, filter, first, &end)) {
        if (covers(hint_at(search->recent, end), search->migration))
            return hint_at(search->recent, end);
    }
    return NULL;
}

/* Of the calls that cover a migration, the latest one that can be running is taken to have caused
 * it. One that is queued behind a kernel cannot be running yet. A call that is stamped after the
 * migration is chosen only if the earlier call has finished or has long been idle. */
struct hint *recent_hints_find(const struct recent_hints *recent,
                               const struct um_migration *migration, uint64_t time) {
    const struct hint_index *const index = recent->index;
    if (!index)
        return NULL;
    struct search search;
    search_init(&search, recent, migration);
    const uint64_t due_end = first_since(recent, time + 1);
    struct hint *chosen = last_covering(&search, &index->begun, recent->hints.head, due_end);
    const bool is_running = chosen && could_be_running(chosen);
    if (!is_running)
        chosen = last_covering(&search, &index->all, recent->hints.head, due_end);
    if (chosen && (is_running || chosen->address == 0) &&
        time <= chosen->active_at + clock_tolerance_ns)
        return chosen;
    struct hint *ahead;
    for (uint64_t end = recent->hints.tail;
         (ahead = last_covering(&search, &index->running, due_end, end)); end = ahead->position)
        chosen = ahead;
    return chosen;
}

static uint64_t best_of_slots(const struct hint_index *index, uint64_t first, uint64_t end) {
    uint64_t best = 0;
    for (first += HINTS_KEPT, end += HINTS_KEPT; first < end; first = (first + 1) / 2, end /= 2) {
        best = MAX(best, first % 2 ? index->most_left[first] : 0);
        best = MAX(best, end % 2 ? index->most_left[end - 1] : 0);
    }
    return best;
}

/* The latest of those with most left, among positions of which at least one is taking. */
static uint64_t largest_between(const struct hint_index *index, uint64_t first, uint64_t end) {
    const uint64_t lap = (end - 1) / HINTS_KEPT * HINTS_KEPT;
    const uint64_t newer = best_of_slots(index, MAX(first, lap) - lap, end - lap);
    const uint64_t older = first < lap ? best_of_slots(index, first % HINTS_KEPT, HINTS_KEPT) : 0;
    return older >> SLOT_BITS > newer >> SLOT_BITS ? lap - HINTS_KEPT + older % HINTS_KEPT
                                                   : lap + newer % HINTS_KEPT;
}

/* Starts at the latest prefetch that can be running, and moves to one made shortly before it if
 * that has more bytes left. It repeats this until none has. */
static const struct hint *find_largest(const struct recent_hints *recent, uint64_t end) {
    const struct hint_index *const index = recent->index;
    const struct hint_union all = {1, index->all.used, {&index->all}};
    if (!hint_union_previous(&all, &index->taking, recent->hints.head, &end))
        return NULL;
    for (uint64_t largest = end;; end = largest) {
        const uint64_t time = hint_at(recent, end)->time;
        largest = largest_between(index, first_since(recent, time - MIN(time, clock_tolerance_ns)),
                                  end + 1);
        if (largest == end)
            return hint_at(recent, largest);
    }
}

const struct hint *recent_hints_largest(struct recent_hints *recent, uint64_t time) {
    struct hint_index *const index = recent->index;
    const uint64_t due_end = index ? first_since(recent, time + 1) : 0;
    if (due_end == 0)
        return NULL;
    if (index->largest_end != due_end)
        index->largest = find_largest(recent, due_end);
    index->largest_end = due_end;
    return index->largest;
}
