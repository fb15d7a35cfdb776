/* However the program ends, its last records reach the log. The exiting thread only asks and
 * waits: it may be in a signal handler that interrupted malloc, CUDA or one of our hooks. */
#ifndef UM_SESSION_ENDING_H
#define UM_SESSION_ENDING_H

/* This process now has a recording to end. */
void um_ending_arm(void);

/* Call it while the driver starts. It makes the sources finish at exit before the driver's own
 * handlers run. */
void um_ending_precede_cuda(void);

/* For the timer thread, when it is the last one. */
void um_ending_after_last_thread(void);

#endif
