/* --fault-stacks. One thread empties perf's rings and keeps the faults in tracked memory; another
 * unwinds them, so that a slow unwind does not lose samples. */
#ifndef UM_FAULTS_FAULTS_H
#define UM_FAULTS_FAULTS_H

/* Returns once faults are being sampled. It may come before the recording, so that first touches
 * of system memory are seen; later calls do nothing. */
void um_fault_stacks_start(void);

/* The recording has started: says whether sampling works, and lets the samples into the log. */
void um_fault_stacks_begin_log(void);

void um_fault_stacks_finish(void);

#endif
