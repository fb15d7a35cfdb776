/* Goes through the part of a timeline that a view's filters leave. */
#ifndef UM_TIMELINE_PLAYBACK_H
#define UM_TIMELINE_PLAYBACK_H

#include "analyze/model/view.h"
#include "analyze/timeline/timeline.h"

struct lifetime {
    uint64_t address, bytes;
    uint64_t born, died;
    uint32_t allocation; /* 0 where the filters leave it out */
};

/* Times count from the start of the process. */
struct playback {
    const struct view *view;
    struct spool_reader events;
    struct spool_reader instances;
    struct selection code; /* every filter but the allocation's */
    struct selection all;
    struct observation process;        /* on the log's clock */
    uint32_t process_count;            /* so far; one log given twice counts twice */
    uint64_t from, to;                 /* the part of the process that the time filter leaves */
    VECTOR(struct lifetime) lifetimes; /* of this process, by instance */
    /* Set this to get the migrations and faults that only the region, kernel or device filter
     * leaves out, too; is_selected then tells them apart. */
    bool gives_unselected;
    bool is_selected;
    bool gives_unowned_copies; /* set this where copy times must add up */
};

void playback_init(struct playback *playback, const struct timeline *timeline,
                   const struct view *view);
void playback_finish(struct playback *playback);

/* The next that passes the filters, with its allocation and rank, and with an end. */
bool playback_next(struct playback *playback, struct observation *seen);

/* Takes a time on the log's clock. */
uint64_t playback_since_start(const struct playback *playback, uint64_t time);

/* Migrations, faults and stalls. */
static inline bool is_traffic(enum observation_kind kind) {
    return kind >= SEEN_MIGRATION && kind <= SEEN_UNOWNED_COPY;
}

#endif
