/* Chooses among the runs that the inputs hold. */
#ifndef UM_INPUT_FILES_RUN_CHOICE_H
#define UM_INPUT_FILES_RUN_CHOICE_H

#include "analyze/input/files/input_list.h"

/* Leaves the files of the run that the options name. Without one, it leaves the files that were
 * named and the latest run of each folder or archive. The files are described. */
bool choose_run(struct input_list *list, const struct input_options *options,
                struct failure *failure);

#endif
