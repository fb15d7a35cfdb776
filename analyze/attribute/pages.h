/* Where each page of one allocation has been, which tells a first arrival from a return. */
#ifndef UM_ATTRIBUTE_PAGES_H
#define UM_ATTRIBUTE_PAGES_H

#include "analyze/base/map.h"
#include "analyze/model/facts.h"
#include "analyze/model/metrics.h"

struct pages {
    struct block *last;
    struct map blocks; /* empty while there is only one */
};

/* bytes[fact] is set only where the fact's bit is in `present`. */
struct flows {
    uint32_t present;
    uint32_t trips; /* the most round trips of any page that returned */
    uint32_t hops;
    uint64_t bytes[FLOW_COUNT];
};

static inline uint64_t flows_bytes(const struct flows *flows, enum fact fact) {
    return flows->present >> fact & 1 ? flows->bytes[fact] : 0;
}

static inline void flows_add(struct flows *flows, enum fact fact, uint64_t bytes) {
    if (bytes > 0) {
        flows->bytes[fact] = flows_bytes(flows, fact) + bytes;
        flows->present |= 1U << fact;
    }
}

struct move {
    enum direction direction;
    enum um_cause cause;
    uint64_t time;
    uint64_t kernels_ended; /* the latest end of a kernel begun so far on its GPU */
    bool is_counted;
};

static inline bool is_by_fault(enum um_cause cause) {
    return cause == UM_CAUSE_FAULT || cause == UM_CAUSE_DRIVER_PREFETCH;
}

/* Sets `flows` to what this migration was. */
void pages_move(struct pages *pages, uint64_t address, uint64_t bytes, const struct move *move,
                struct flows *flows);

void pages_touch_on_host(struct pages *pages, uint64_t address);
void pages_flag_thrashing(struct pages *pages, uint64_t address, uint64_t bytes);

/* A GPU fault moved nothing. Returns whether it may have been a first touch. */
bool pages_touch_on_gpu(struct pages *pages, uint64_t address);

uint32_t pages_trips_at(const struct pages *pages, uint64_t address);

/* The bytes from base to end that lie in blocks first touched on a GPU. */
uint64_t pages_first_touched_bytes(const struct pages *pages, uint64_t base, uint64_t end);

void pages_finish(struct pages *pages);

#endif
