/* A command's inputs. */
#ifndef UM_CLI_INPUTS_H
#define UM_CLI_INPUTS_H

#include "analyze/input/files/input_list.h"

/* As gather_inputs, which cannot itself look into a summary. */
bool inputs_init(struct input_list *inputs, char *const *paths, size_t count,
                 struct input_options options, struct failure *failure);

/* Says on stderr what was left out, though it leaves the figures whole. */
void mention_left_out(const struct input_list *inputs, bool mentions_runs);

#endif
