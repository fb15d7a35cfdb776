/* Where a result goes. A file appears whole or not at all. */
#ifndef UM_CLI_OUTPUT_FILE_H
#define UM_CLI_OUTPUT_FILE_H

#include "analyze/input/files/input_list.h"

#include <stdio.h>

struct output_file {
    FILE *stream;
    const char *name;
    char *target; /* NULL where the stream is written directly */
};

/* Fails if `path`, which may be NULL, is one of the inputs. */
bool output_spares(const char *path, const struct input_list *inputs, struct failure *failure);

/* A NULL path is stdout. Only one output is open at a time. */
bool output_file_open(struct output_file *output, const char *path, struct failure *failure);

/* Closes the output. Unless `is_wanted` and all was written, any old file stays as it was. */
bool output_file_close(struct output_file *output, bool is_wanted, struct failure *failure);

#endif
