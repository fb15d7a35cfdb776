#include "lib/config/options.h"

#include "lib/format/number_list.h"
#include "lib/format/quantity.h"
#include "lib/format/values.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define EXPECTED_PATH "a path"
#define EXPECTED_LIST "a list such as 0,4-7"
#define EXPECTED_SIZE "a size above zero, such as 64MiB"
#define EXPECTED_TIME "a time such as 100ms or 2s"
#define EXPECTED_SPAN "a time above zero, such as 30s or 5min"
#define EXPECTED_TEXT "a name"
#define EXPECTED_RANGE UM_CAPTURE_PROFILER_API " or none (an NVTX range takes --capture-region)"
#define EXPECTED_FLAG "1 or 0"

static bool parse_PATH(const char *text, const char **path) {
    *path = text;
    return true;
}

#define parse_TEXT parse_PATH

static bool parse_LIST(const char *text, const char **list) {
    const bool is_valid = um_number_list_is_valid(text);
    *list = is_valid ? text : NULL;
    return is_valid;
}

static bool parse_SIZE(const char *text, uint64_t *size) {
    uint64_t bytes = 0;
    if (!um_size_parse(text, &bytes) || bytes == 0)
        return false;
    *size = bytes;
    return true;
}

static bool parse_TIME(const char *text, uint64_t *nanoseconds) {
    static const struct um_unit units[] = {{"", 1000000000},     {"s", 1000000000},
                                           {"ms", 1000000},      {"min", 60000000000},
                                           {"h", 3600000000000}, {NULL, 0}};
    uint64_t time = 0;
    if (!um_quantity_parse(text, units, &time))
        return false;
    *nanoseconds = time;
    return true;
}

static bool parse_SPAN(const char *text, uint64_t *nanoseconds) {
    return parse_TIME(text, nanoseconds) && *nanoseconds > 0;
}

static bool parse_RANGE(const char *text, bool *follows_profiler_api) {
    *follows_profiler_api = strcasecmp(text, UM_CAPTURE_PROFILER_API) == 0;
    return *follows_profiler_api || strcasecmp(text, "none") == 0;
}

static bool parse_FLAG(const char *text, bool *flag) {
    static const char *const words[] = {"0", "1", "no", "yes", "off", "on", "false", "true"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *flag = i % 2;
            return true;
        }
    }
    return false;
}

bool um_options_read(struct um_options *options, um_option_complaint *complain) {
    *options = (struct um_options){0};
    bool is_valid = true;
    const char *text = NULL;
#define READ(kind, field, option, variable, argument, fallback, help) \
    text = fallback;                                                  \
    if (text)                                                         \
        parse_##kind(text, &options->field);                          \
    text = getenv(variable);                                          \
    if (text && *text && !parse_##kind(text, &options->field)) {      \
        is_valid = false;                                             \
        if (complain)                                                 \
            complain(option, variable, text, EXPECTED_##kind);        \
    }
    UM_OPTIONS(READ)
    options->fault_stacks &= !options->no_fault_stacks;
    options->system_memory &= !options->no_system_memory;
    if (options->follows_profiler_api && options->capture_region) {
        options->follows_profiler_api = is_valid = false;
        if (complain)
            complain("capture-range", "UMPROF_CAPTURE_RANGE", UM_CAPTURE_PROFILER_API,
                     "none when a capture region is given");
    }
    return is_valid;
}

bool um_options_want_fault_stacks(const struct um_options *options) {
    return options->fault_stacks || !(options->no_fault_stacks || options->migrations_only);
}

bool um_options_select_rank(const struct um_options *options, int32_t rank) {
    return !options->ranks || um_number_list_holds(options->ranks, rank < 0 ? 0 : rank);
}
