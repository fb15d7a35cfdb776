/* A command's inputs. */
#ifndef UM_CLI_INPUTS_H
#define UM_CLI_INPUTS_H

#include "analyze/input/files/input_list.h"

/* Calls gather_inputs with a function that looks into summaries, which that layer cannot do
 * itself. */
bool inputs_init(struct input_list *inputs, char *const *paths, size_t count,
                 struct input_options options, struct failure *failure);

/* Says on stderr which inputs were left out without making the figures incomplete. */
void mention_left_out(const struct input_list *inputs, bool mentions_runs);

#endif
