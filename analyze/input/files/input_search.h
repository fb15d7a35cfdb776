/* Looks through one path of the command line for every file that could be an input. */
#ifndef UM_INPUT_FILES_INPUT_SEARCH_H
#define UM_INPUT_FILES_INPUT_SEARCH_H

#include "analyze/input/files/input_list.h"

/* Adds them to the list. Fails, with the cause, where there is none. */
bool search_path(struct input_list *list, const char *path, struct failure *failure);

#endif
