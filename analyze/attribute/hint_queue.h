/* The recent prefetch and advice calls. Thousands can be queued, so they are indexed by address,
 * by whether they could be running, and by how much each has left to move. */
#ifndef UM_ATTRIBUTE_HINT_QUEUE_H
#define UM_ATTRIBUTE_HINT_QUEUE_H

#include "analyze/base/deque.h"
#include "analyze/base/map.h"
#include "lib/format/events.h"

#include <stdbool.h>

struct hint {
    uint64_t time;
    uint64_t active_at;      /* when it was made, or last moved something */
    uint64_t address, bytes; /* 0 in an import, where it may cover anything */
    uint64_t bytes_served;
    uint64_t queued_behind; /* a launch that has not begun; else 0 */
    uint32_t context;
    bool is_prefetch;
    uint8_t location;
    int32_t location_id;
    /* The queue sets these. */
    uint64_t position;
    uint64_t next_waiting; /* position + 1 of an earlier one behind the same launch */
};

/* Zeroed is empty. */
struct hint_queue {
    struct deque hints;
    struct hint_index *index;
    struct map waiting; /* launch -> position + 1 of the last hint behind it */
};

static inline bool is_on_host(uint8_t location) {
    return location != UM_LOCATION_UNKNOWN && location != UM_LOCATION_DEVICE;
}

void hint_queue_finish(struct hint_queue *queue);

/* In order of time. Returns false where a prefetch that was still waiting had to make room. */
bool hint_queue_add(struct hint_queue *queue, struct hint hint);

/* The work of a launch has begun. */
void hint_queue_wake(struct hint_queue *queue, uint64_t launch);

/* The call that asked for a migration, or NULL. It lasts until another is added. */
struct hint *hint_queue_find(const struct hint_queue *queue, const struct um_migration *migration,
                             uint64_t time);

void hint_queue_serve(struct hint_queue *queue, struct hint *hint, uint64_t bytes, uint64_t time);

/* Of the latest prefetches to a GPU that could be running, the one with most left to do, or NULL.
 */
const struct hint *hint_queue_largest(struct hint_queue *queue, uint64_t time);

#endif
