/* The recent prefetch and advice calls. Thousands can be queued, so they are indexed by address,
 * by whether they could be running, and by how much each has left to move. */
#ifndef UM_ATTRIBUTE_RECENT_HINTS_H
#define UM_ATTRIBUTE_RECENT_HINTS_H

#include "analyze/base/deque.h"
#include "analyze/base/map.h"
#include "analyze/names/ids.h"
#include "lib/format/events.h"

#include <stdbool.h>

struct hint {
    uint64_t time;
    uint64_t active_at;      /* when it was made, or last moved something */
    uint64_t address, bytes; /* 0 in an import, where it may cover anything */
    uint64_t bytes_served;
    uint64_t queued_behind; /* a launch that has not begun; else 0 */
    struct context_id context;
    uint32_t duration;
    bool is_prefetch;
    bool has_moved; /* some of the allocation that it starts in */
    uint8_t location;
    int32_t location_id;
    /* recent_hints_add sets these. */
    uint64_t position;
    uint64_t next_waiting; /* position + 1 of an earlier one behind the same launch */
};

/* Zeroed is empty. */
struct recent_hints {
    struct deque hints;
    struct hint_index *index;
    struct map waiting; /* launch -> position + 1 of the last hint behind it */
};

static inline bool is_on_host(uint8_t location) {
    return location != UM_LOCATION_UNKNOWN && location != UM_LOCATION_DEVICE;
}

void recent_hints_finish(struct recent_hints *recent);

/* In order of time. Returns false where a prefetch that was still waiting had to make room. */
bool recent_hints_add(struct recent_hints *recent, struct hint hint);

/* The work of a launch has begun. */
void recent_hints_wake(struct recent_hints *recent, uint64_t launch);

/* The call that asked for a migration, or NULL. It lasts until another is added. */
struct hint *recent_hints_find(const struct recent_hints *recent,
                               const struct um_migration *migration, uint64_t time);

void recent_hints_serve(struct recent_hints *recent, struct hint *hint, uint64_t bytes,
                        uint64_t time);

/* Of the latest prefetches to a GPU that could be running, the one with most left to do, or NULL.
 */
const struct hint *recent_hints_largest(struct recent_hints *recent, uint64_t time);

#endif
