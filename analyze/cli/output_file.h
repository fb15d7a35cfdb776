/* Where a result goes. A file appears whole or not at all. */
#ifndef UM_CLI_OUTPUT_FILE_H
#define UM_CLI_OUTPUT_FILE_H

#include "analyze/cli/options.h"

#include <stdio.h>

struct output_file {
    FILE *stream;
    const char *name;
    char *target; /* NULL where the stream is written directly */
};

/* Fails if `path` is one of the inputs, if writing it would lose a log, summary or trace, or if its
 * name promises another format. It may be NULL. */
bool output_is_allowed(const struct options *options, const char *path,
                       const struct input_list *inputs, struct failure *failure);

/* A NULL path is stdout. Only one output is open at a time. */
bool output_file_open(struct output_file *output, const char *path, struct failure *failure);

/* Closes the output. Unless `is_wanted` and all was written, any old file stays as it was. */
bool output_file_close(struct output_file *output, bool is_wanted, struct failure *failure);

#endif
