/* The live allocations and named pieces by address, to tell whether a word of a kernel's parameters
 * points into one. */
#ifndef UM_RECORD_LIVE_ARRAYS_H
#define UM_RECORD_LIVE_ARRAYS_H

#include "lib/format/events.h"

#include <stdatomic.h>
#include <stdbool.h>

struct um_array {
    uint64_t address, bytes;
};

/* Readable without the lock. */
struct um_live_arrays {
    _Atomic uint64_t version;   /* changes whenever a search could give another answer */
    _Atomic uint64_t low, high; /* no allocation has ever lain outside these addresses */
};

extern struct um_live_arrays um_live_arrays;

/* Call it inside um_enter, with any event. Only events about allocations and pieces have an
 * effect. */
void um_live_arrays_observe(const struct um_event *event);

/* A search holds the lock from begin to end. Begin returns false if an allocation was missed for
 * lack of memory. */
bool um_live_arrays_begin_search(void);
void um_live_arrays_end_search(void);

/* Finds the innermost piece that holds the address, or else the allocation. False if no allocation
 * holds it, or if this search has returned the same array before. */
bool um_live_arrays_find_new(uint64_t address, struct um_array *array);

/* The bytes from an address to the end of its allocation, whose kind it gives; 0 if there is none.
 * It takes the lock. */
uint64_t um_live_arrays_room_at(uint64_t address, enum um_memory *kind);

void um_live_arrays_forget(void);

#endif
