#ifndef UM_OUTPUT_DUMP_H
#define UM_OUTPUT_DUMP_H

#include "analyze/input/log_reader.h"

#include <stdio.h>

/* Writes a log's definitions, then its events in time order, one a line. */
void dump_write(FILE *out, struct log_reader *reader, bool as_json);

#endif
