/* Counts each process once, however many of the inputs hold it. */
#ifndef UM_INPUT_FILES_REPEATS_H
#define UM_INPUT_FILES_REPEATS_H

#include "analyze/input/files/input_list.h"

/* Keeps the best of a file's copies and forms, and sorts by name. The files are described. */
void drop_repeats(struct input_list *list);

/* Drops the files whose processes are all in other kinds of file, or in a larger summary. Fails on
 * summaries that share only some of their processes. */
bool drop_contained(struct input_list *list, struct failure *failure);

#endif
