/* The address ranges that are tracked, in a search tree. Ranges that ended lately are kept in a
 * list, since a fault sample is read some time after the fault. Unlike the log, this can be used
 * before the recording starts, and from inside the allocator's hooks. */
#ifndef UM_RECORD_WATCHED_H
#define UM_RECORD_WATCHED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum um_watch_kind {
    UM_WATCH_KIND_CUDA,
    UM_WATCH_KIND_HEAP,
    UM_WATCH_KIND_MAPPING,
    UM_WATCH_KIND_VIEW,
    UM_WATCH_KIND_REGION
};

enum { UM_WATCHED_DEPTH = 96 };

/* Set in the serials of system allocations, to keep them apart from CUDA's. */
#define UM_SYSTEM_SERIAL (UINT32_C(1) << 31)

/* How a system allocation was made. */
struct um_origin_call {
    uint64_t time;
    uint32_t thread;
    uint32_t depth;
    uint64_t pcs[UM_WATCHED_DEPTH];
};

struct um_watched {
    uint64_t address, bytes;
    uint32_t serial;
    enum um_watch_kind kind;
};

enum um_watch_result { UM_WATCH_REFUSED, UM_WATCH_UNLOGGED, UM_WATCH_TO_LOG };

/* Refuses a range that overlaps another. One with a `call` is a system allocation, and is given
 * its serial. */
enum um_watch_result um_watch(struct um_watched *range, const struct um_origin_call *call);

/* Finds any range that overlaps these bytes. `call` may be NULL. */
bool um_watched_find(uint64_t address, uint64_t bytes, struct um_watched *range,
                     struct um_origin_call *call);

/* Refuses if the range has already been removed. */
enum um_watch_result um_unwatch(uint64_t address, uint32_t serial);

/* Marks the start of the recording, and visits the system allocations made before it that are still
 * live. */
void um_watched_begin_log(void (*visit)(const struct um_watched *, const struct um_origin_call *));

/* False for a system allocation that was freed before the recording started. */
bool um_watched_was_logged(uint32_t serial);

/* The system allocations in order of address, for the caller to free. */
struct um_watched *um_watched_system_copy(size_t *count);

/* The serial of the range that held the address at a CLOCK_MONOTONIC time, or 0. */
uint32_t um_watched_at(uint64_t address, uint64_t time);

/* Keeps ranges that end after this CLOCK_MONOTONIC time for um_watched_at; at first none are. */
void um_watched_keep_since(uint64_t time);

#endif
