/* Timelines record the observations and play them back once the report is made, since only then
 * are names, device numbers and the busy stretches known. */
#ifndef UM_OUTPUT_TIMELINE_REPLAY_H
#define UM_OUTPUT_TIMELINE_REPLAY_H

#include "analyze/output/report.h"
#include "analyze/output/timeline/spool.h"

/* Eighteen years. A damaged log can claim more, which would overflow sums of times. */
#define REPLAY_TIME_MAX (UINT64_C(1) << 59)

struct recording {
    struct spool events;
    struct spool instances; /* each process, then its instances */
};

/* For struct format. The context is a struct recording. */
struct observer recording_create(const struct profile *profile, const struct view_options *options);
void recording_destroy(void *recording);

struct lifetime {
    uint64_t address, bytes;
    uint64_t born, died;
    uint32_t allocation; /* 0 where the filters leave it out */
};

/* Times count from the start of the process. */
struct replay {
    const struct report *report;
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
};

void replay_init(struct replay *replay, const struct recording *recording,
                 const struct report *report);
void replay_finish(struct replay *replay);

/* The next that passes the filters, with its allocation and rank, and with an end. */
bool replay_next(struct replay *replay, struct observation *seen);

/* Migrations, faults and stalls. */
static inline bool is_traffic(enum observation_kind kind) {
    return kind >= SEEN_MIGRATION && kind <= SEEN_STALL;
}

#endif
