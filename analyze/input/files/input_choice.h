/* Chooses among the kinds of file that were found, so that nothing is lost unseen. */
#ifndef UM_INPUT_FILES_INPUT_CHOICE_H
#define UM_INPUT_FILES_INPUT_CHOICE_H

#include "analyze/input/files/input_list.h"

/* A folder or archive stands for its logs; if it has none, for its traces; and otherwise for its
 * summaries. Its files start at index `first`, and its unreadable ones at `first_unread`. */
void choose_kind(struct input_list *list, size_t first, size_t first_unread,
                 const struct input_options *options);

/* Exports each nsys report to a database. One that fails is listed as unread; it is an error only
 * if the user named it or no input is left. */
bool export_reports(struct input_list *list, const struct input_options *options,
                    struct failure *failure);

#endif
