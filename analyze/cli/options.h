/* um-report's command line. */
#ifndef UM_CLI_OPTIONS_H
#define UM_CLI_OPTIONS_H

#include "analyze/base/failure.h"
#include "analyze/diff/threshold.h"
#include "analyze/input/files/input_list.h"
#include "analyze/output/formats.h"

enum command {
    COMMAND_REPORT,
    COMMAND_DIFF,
    COMMAND_CONVERT,
    COMMAND_DUMP,
    COMMAND_HELP,
    COMMAND_VERSION
};

/* Ends with NULL, unless it is empty. */
typedef VECTOR(const char *) word_list;

struct options {
    enum command command;
    const struct format *format;
    const char *output;             /* NULL for stdout */
    struct failure misnamed_output; /* empty, unless its extension promises another format */
    struct input_options input;
    struct view_options view;
    enum dimension sorted_dimension; /* that --sort names, or DIMENSION_COUNT */
    bool has_time;
    bool folds_regions;
    size_t top;
    bool is_strict;
    bool shows_arguments;
    const char *sysroot;
    VECTOR(const char *) debug_folders;
    word_list skipped_frames;
    word_list source_folders;
    VECTOR(struct threshold) thresholds;
    char **paths;
    size_t path_count;
};

bool options_init(struct options *options, int count, char **arguments, struct failure *failure);
void options_finish(struct options *options);

extern const char usage_text[];

#endif
