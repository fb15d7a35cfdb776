#ifndef UM_OUTPUT_DUMP_H
#define UM_OUTPUT_DUMP_H

#include "analyze/input/log/log_reader.h"

#include <stdio.h>

struct dump_options {
    bool as_json;
    bool hides_arguments;
};

/* Writes a log's definitions, then its events in time order, one a line. */
void dump_write(FILE *out, struct log_reader *reader, struct dump_options options);

#endif
