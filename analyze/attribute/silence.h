/* Decides whether a log without any Unified Memory record can be believed. */
#ifndef UM_ATTRIBUTE_SILENCE_H
#define UM_ATTRIBUTE_SILENCE_H

#include "analyze/owners/allocation_map.h"

/* Zeroed is ready. */
struct silence {
    struct map prefetched; /* by instance number: a struct prefetched */
    uint64_t last_work;    /* when GPU work was last launched or began */
    int64_t blind_excess;  /* of an import's managed allocations over its prefetch calls */
    bool is_unexplained;
};

/* Takes events, before they are applied, for as long as no Unified Memory record has come. */
void silence_see(struct silence *silence, const struct allocation_map *allocations,
                 const struct um_event *event);

/* At the end of the log, whether some record should have come. */
bool silence_is_unexplained(struct silence *silence, const struct allocation_map *allocations);

void silence_finish(struct silence *silence);

#endif
