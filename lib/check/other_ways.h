/* Looks for options under which recording works. */
#ifndef UM_CHECK_OTHER_WAYS_H
#define UM_CHECK_OTHER_WAYS_H

#include "lib/check/trial.h"

/* Call it after a trial has failed. Prints what it tries, and returns the options that worked as
 * text for a shell, or NULL. */
const char *um_find_other_way(const struct um_trial *failed);

#endif
