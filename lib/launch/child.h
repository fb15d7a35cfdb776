/* For --report, where um-record outlives the program. */
#ifndef UM_LAUNCH_CHILD_H
#define UM_LAUNCH_CHILD_H

/* Runs `become` in a child, passes signals on to it, and returns its wait status. */
int um_run_child(int (*become)(const void *context), const void *context);

/* Ends this process in the same way. */
_Noreturn void um_end_like(int wait_status);

#endif
