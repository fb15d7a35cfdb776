/* convert and dump, which pass events on without attributing them. */
#ifndef UM_CLI_EVENT_COMMANDS_H
#define UM_CLI_EVENT_COMMANDS_H

#include "analyze/cli/options.h"

/* These return an exit status, and fill `failure` with EXIT_BAD_INPUT. */
int command_convert(const struct options *options, struct failure *failure);
int command_dump(const struct options *options, struct failure *failure);

#endif
