/* From the paths of the command line to the list of inputs. */
#ifndef UM_INPUT_FILES_GATHER_H
#define UM_INPUT_FILES_GATHER_H

#include "analyze/input/files/input_list.h"

/* A path may be a file, a folder, an archive, a pipe or "-". */
bool gather_inputs(struct input_list *list, char *const *paths, size_t count,
                   const struct input_options *options, struct failure *failure);

#endif
