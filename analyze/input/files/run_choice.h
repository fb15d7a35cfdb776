/* Chooses among the runs that the inputs hold. */
#ifndef UM_INPUT_FILES_RUN_CHOICE_H
#define UM_INPUT_FILES_RUN_CHOICE_H

#include "analyze/input/files/input_list.h"

/* Keeps the files of the run that the options name. If they name none, keeps the files that were
 * named directly, and the latest run of each folder or archive. Call input_describe on the files
 * first. */
bool choose_run(struct input_list *list, const struct input_options *options,
                struct failure *failure);

#endif
