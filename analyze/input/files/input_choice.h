/* Chooses among the kinds of file that were found, so that nothing is lost unseen. */
#ifndef UM_INPUT_FILES_INPUT_CHOICE_H
#define UM_INPUT_FILES_INPUT_CHOICE_H

#include "analyze/input/files/input_list.h"

/* A folder or archive stands for its logs; without any, for its traces; or else for its summaries.
 * Its files are those from `first` on, and those that it cannot read from `first_unread` on. */
void choose_kind(struct input_list *list, size_t first, size_t first_unread,
                 const struct input_options *options);

/* Makes each nsys report a database. One that fails is unread, unless it was named or nothing
 * else is left. */
bool export_reports(struct input_list *list, const struct input_options *options,
                    struct failure *failure);

#endif
