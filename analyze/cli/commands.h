#ifndef UM_CLI_COMMANDS_H
#define UM_CLI_COMMANDS_H

#include "analyze/cli/load.h"

/* All of um-report. Returns the exit status. Only rank 0 of the team writes anything. */
int um_report(int count, char **arguments, const struct team *team);

#endif
