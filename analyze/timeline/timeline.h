/* A run's observations, kept until the report is made, since only then are names, device numbers
 * and the busy stretches known. */
#ifndef UM_TIMELINE_TIMELINE_H
#define UM_TIMELINE_TIMELINE_H

#include "analyze/timeline/spool.h"

/* Eighteen years. A damaged log can claim more, which would overflow sums of times. */
#define TIMELINE_TIME_MAX (UINT64_C(1) << 59)

struct timeline {
    struct spool events;
    struct spool instances;           /* each process, then its instances */
    struct spool runs;                /* each process, then its SEEN_RUN and SEEN_RESUMPTION */
    VECTOR(struct observation) loops; /* each process's SEEN_LOOP; zeroed where it has none */
};

/* For struct format. The context is a struct timeline. */
struct observer timeline_create(void);
void timeline_destroy(void *timeline);

/* Over its processes. */
struct timeline_extent {
    uint64_t earliest_start; /* on the logs' clock */
    uint64_t longest_ns;
};
struct timeline_extent timeline_extent(const struct timeline *timeline);

#endif
