/* For --report, where um-record outlives the program. */
#ifndef UM_LAUNCH_CHILD_H
#define UM_LAUNCH_CHILD_H

/* Runs `become` in a child, passes signals on to it, and returns its wait status. Only the child
 * keeps our descriptors above standard error, apart from `kept`: a launcher may watch one of them,
 * such as PMI's, to see the program end. */
int um_run_child(int (*become)(const void *context), const void *context, int kept);

/* Ends this process in the same way. */
_Noreturn void um_end_like(int wait_status);

/* Closes all above standard error. `kept` may be -1. */
void um_close_descriptors_but(int kept);

#endif
