/* Keeps the program's arguments, which may hold secrets, out of every output. */
#ifndef UM_MODEL_ARGUMENTS_H
#define UM_MODEL_ARGUMENTS_H

#include "analyze/model/profile.h"

/* Gives each process its program. Unless the arguments are kept, it takes them from each command
 * and from the metadata. Add no process after this. */
void profile_settle_commands(struct profile *profile, bool keeps_arguments);

#endif
