/* Finds a program's arguments in text that it wrote itself. They may hold secrets. */
#ifndef UM_FORMAT_ARGUMENTS_H
#define UM_FORMAT_ARGUMENTS_H

#include <stdbool.h>
#include <stddef.h>

/* Stands in for such a value. */
#define UM_ARGUMENTS_LEFT_OUT "(left out without --arguments)"

/* Whether a pair of metadata repeats the command line, as Adiak's "cmdline" does. The first
 * `program_bytes` of `command` name the program. Its arguments follow, if they are known. */
bool um_repeats_arguments(const char *key, const char *value, const char *command,
                          size_t program_bytes);

#endif
