/* Chooses among the files that were found, so that nothing is counted twice or lost unseen. */
#ifndef UM_INPUT_FILES_INPUT_CHOICE_H
#define UM_INPUT_FILES_INPUT_CHOICE_H

#include "analyze/input/files/input_list.h"

/* A folder or archive stands for its logs; without any, for its traces; or else for its summaries.
 * Its files are those from `first` on. */
void choose_kind(struct input_list *list, size_t first);

/* Sorts by name too. */
void drop_repeats(struct input_list *list);

/* Leaves the logs or databases of one run. A summary cannot be split, and stays. */
bool choose_run(struct input_list *list, const struct input_options *options,
                struct failure *failure);

/* Makes each nsys report a database. One that fails is unread, unless it was named or nothing
 * else is left. */
bool export_reports(struct input_list *list, struct failure *failure);

#endif
