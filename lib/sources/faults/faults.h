/* Call stacks of CPU faults: of all faults with --fault-stacks, and otherwise of those that pace.h
 * allows. One thread empties perf's rings and keeps the faults that are in tracked memory. Another
 * unwinds them, so that a slow unwind does not lose samples. */
#ifndef UM_FAULTS_FAULTS_H
#define UM_FAULTS_FAULTS_H

#include "lib/sources/source.h"

extern const struct um_source um_faults_source;

/* For --fault-stacks. Returns once faults are being sampled. It may come before the recording, so
 * that first touches of system memory are seen; later calls do nothing. */
void um_faults_start_sampling(void);

#endif
