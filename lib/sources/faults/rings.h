/* perf's rings of page faults, one for each CPU, fed by every thread of the process. The thread
 * that creates them must be the one that uses them: it takes a descriptor table of its own, so
 * that the host neither sees nor loses descriptors. */
#ifndef UM_FAULTS_RINGS_H
#define UM_FAULTS_RINGS_H

#include "lib/sources/faults/event.h"

struct um_fault_rings;
typedef void um_fault_visitor(const struct um_raw_fault *fault);

enum um_sampling {
    UM_SAMPLE_ALL,
    UM_SAMPLE_SOME, /* major faults always, and the others while they are switched on */
};

/* NULL with errno set, which um_fault_event_refusal explains. */
struct um_fault_rings *um_fault_rings_create(enum um_sampling sampling);

/* For UM_SAMPLE_SOME, which starts switched off. */
void um_fault_rings_switch(struct um_fault_rings *rings, bool is_on);

/* Stops and resumes the events that are not switched. */
void um_fault_rings_rest(struct um_fault_rings *rings, bool is_resting);

/* Why some threads or CPUs are not sampled, as an errno; 0 if all are. */
int um_fault_rings_gap(const struct um_fault_rings *rings);

void um_fault_rings_wait(struct um_fault_rings *rings, int milliseconds);

/* Visits the samples taken so far, and returns how many the kernel lost. */
uint64_t um_fault_rings_drain(struct um_fault_rings *rings, um_fault_visitor *visit);

/* Makes the kernel report its last losses, which one more drain then picks up. */
void um_fault_rings_settle(struct um_fault_rings *rings);

void um_fault_rings_destroy(struct um_fault_rings *rings);

#endif
