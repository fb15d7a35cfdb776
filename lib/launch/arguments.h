/* um-record's command line. Each option becomes its variable. */
#ifndef UM_LAUNCH_ARGUMENTS_H
#define UM_LAUNCH_ARGUMENTS_H

#include "lib/config/options.h"

enum { UM_EXIT_USAGE = 2 };

struct um_arguments {
    struct um_options options;
    bool should_check, should_report;
    char **program; /* ends with NULL; empty for --check */
};

/* Exits after --help, --version or a mistake. */
struct um_arguments um_arguments_parse(int count, char **words);

/* Prints "um-record: " and a line on stderr. */
void um_complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
