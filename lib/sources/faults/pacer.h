/* Applies the policy of pace.h. The reader thread switches its rings on and off, and the program's
 * threads ask it to switch them on. */
#ifndef UM_FAULTS_PACER_H
#define UM_FAULTS_PACER_H

#include "lib/base/helper.h"
#include "lib/sources/faults/pace.h"
#include "lib/sources/faults/rings.h"

struct um_pacer {
    struct um_helper *reader;
    struct um_pace pace;
    atomic_bool takes_requests, is_requested;
    atomic_bool has_seen_call; /* a CUDA call returned since the last step */
    uint64_t flood_start;
    struct {
        bool is_flooded;
        uint64_t time, faults; /* the clock and fault count at the last decision */
    } logged;
    sem_t answer;
};

struct um_drained {
    uint64_t samples, lost;
};

void um_pacer_init(struct um_pacer *pacer, struct um_helper *reader);

/* For the reader, after each drain: switches the rings, and waits until the next drain is due. */
void um_pacer_step(struct um_pacer *pacer, struct um_fault_rings *rings, struct um_drained drained);

/* For the reader, before it rests. A request can switch the rings on again. */
void um_pacer_rest(struct um_pacer *pacer, struct um_fault_rings *rings);

/* For the reader, when it is done or never began. */
void um_pacer_stop(struct um_pacer *pacer);

/* Call it when a CUDA call returns. If sampling is off and may resume, this waits until it has. */
void um_pacer_request(struct um_pacer *pacer);

#endif
