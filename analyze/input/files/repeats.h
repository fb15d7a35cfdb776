/* Counts each process once, however many of the inputs hold it. */
#ifndef UM_INPUT_FILES_REPEATS_H
#define UM_INPUT_FILES_REPEATS_H

#include "analyze/input/files/input_list.h"

/* Keeps the best of each file's copies and forms, and sorts by name. Call input_describe on the
 * files first. */
void drop_repeats(struct input_list *list);

/* Drops the files whose processes are all in other kinds of file, or in a larger summary. Fails on
 * summaries that share only some of their processes. */
bool drop_contained(struct input_list *list, struct failure *failure);

#endif
