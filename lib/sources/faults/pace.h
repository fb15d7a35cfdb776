/* Decides when the default sampling is switched on.
 *
 * A sample costs about as much as an ordinary first touch, and the kernel cannot filter faults by
 * address. Sampling every Nth fault would still slow all the others, and would miss most of a short
 * program's few managed ones. So every fault is sampled until ordinary ones come as a flood.
 * Sampling resumes when a CUDA call returns, since that is when the host turns to managed memory,
 * or when the flood ends. Each of these two reasons has its own budget of CPU time. */
#ifndef UM_FAULTS_PACE_H
#define UM_FAULTS_PACE_H

#include <stdbool.h>
#include <stdint.h>

/* A budget of CPU time. It grows by 1% of the time that passes, up to UM_CREDIT_MAX_NS. A zeroed
 * one is full. */
struct um_credit {
    uint64_t paid_off_at;
};

enum { UM_CREDIT_MAX_NS = 20 * 1000 * 1000 };

void um_credit_spend(struct um_credit *credit, uint64_t now, uint64_t nanoseconds);
int64_t um_credit_left(const struct um_credit *credit, uint64_t now);

/* A flood takes at least UM_FLOOD_FAULTS faults, and ends after a window with fewer. */
enum { UM_FLOOD_FAULTS = 64, UM_FLOOD_WINDOW_NS = 1000 * 1000 };

/* Starts zeroed. */
struct um_pace {
    bool is_on;
    bool is_flooded;
    bool is_for_call; /* on because a CUDA call returned, not because a flood ended */
    struct um_credit for_calls, for_calms;
    uint64_t reader_ns;
    uint64_t window_start, faults_before_window, seen_in_window;
};

struct um_pace_reading {
    uint64_t now;
    uint64_t faults;        /* of the whole process so far, sampled or not */
    uint64_t reader_ns;     /* the reader thread's CPU time so far */
    uint64_t samples, lost; /* since the last reading */
    bool has_call_returned;
};

bool um_pace_would_resume_for_call(const struct um_pace *pace, uint64_t now);

/* Sets is_on and is_flooded. */
void um_pace_update(struct um_pace *pace, const struct um_pace_reading *reading);

#endif
