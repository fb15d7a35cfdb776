#include "analyze/input/import/nsys_capture.h"

#include "analyze/base/strings.h"
#include "lib/format/launchers.h"

#include <regex.h>
#include <stdlib.h>

enum { PATTERN_LENGTH_MAX = 128, PATTERNS_MAX = 256 };

/* From "A=1;B=2" or `A="1"`. -1 unless the variable holds a number. */
static int32_t number_in(const char *environment, const char *variable) {
    for (const char *at = environment; (at = strstr(at, variable)); at++) {
        const char *value = at + strlen(variable);
        if ((at != environment && at[-1] != ';') || *value++ != '=')
            continue;
        value += *value == '"';
        char *end;
        const unsigned long number = strtoul(value, &end, 10);
        if (end != value && strchr("\";", *end) && number <= INT32_MAX)
            return (int32_t)number;
    }
    return -1;
}

static void read_launcher(struct nsys_capture *capture, const char *environment) {
    for (size_t i = 0; i < UM_LAUNCHER_COUNT && capture->rank < 0; i++) {
        const int32_t rank = number_in(environment, um_launchers[i].rank);
        const int32_t size = number_in(environment, um_launchers[i].size);
        if (rank < 0 || (size <= rank && um_launchers[i].is_slurm))
            continue;
        capture->rank = rank;
        capture->ranks = size > rank ? (uint32_t)size : 0;
    }
}

static bool is_true(const char *value) {
    return strcmp(value, "true") == 0 || strcmp(value, "1") == 0;
}

/* Depending on its version, nsys states an option either for the session or as "PROCESS_0:...", and
 * says "false" in the other place. */
static void read_options(struct nsys_capture *capture, struct database *database,
                         struct buffer *environment) {
    static const char *const names[OPTIONS] = {[OPTION_ALLOCATIONS] = "COLLECT_GPU_MEMORY_USAGE",
                                               [OPTION_CPU_FAULTS] = "COLLECT_UVM_CPU_PAGE_FAULTS",
                                               [OPTION_GPU_FAULTS] = "COLLECT_UVM_GPU_PAGE_FAULTS",
                                               [OPTION_NVTX] = "COLLECT_NVTX_TRACE"};
    sqlite3_stmt *const rows = database_select(database, "META_DATA_CAPTURE", "name, value", "");
    while (database_next(database, rows)) {
        const char *const name = column_string(rows, 0);
        const char *const value = column_string(rows, 1);
        if (has_suffix(name, "ENVIRONMENT_VARIABLE"))
            buffer_printf(environment, "%s;", value);
        if (has_suffix(name, ":COMMAND") && capture->command.size == 0) {
            buffer_add(&capture->command, value);
            capture->program_bytes = capture->command.size;
        } else if (strstr(name, ":ARGUMENT")) {
            buffer_printf(&capture->command, " %s", value);
        }
        for (size_t i = 0; i < OPTIONS; i++) {
            if (has_suffix(name, names[i]) && capture->switches[i] != SWITCH_ON)
                capture->switches[i] = is_true(value) ? SWITCH_ON : SWITCH_OFF;
        }
    }
}

/* These have no demand paging, or share one memory between CPU and GPU. */
static const char *blind_platform_of(const char *name, const char *value) {
    static const char *const platforms[][3] = {{"SoftwarePlatform", "Windows", "Windows"},
                                               {"SoftwarePlatform", "L4T", "Tegra"},
                                               {"SoftwarePlatform", "QNX", "QNX"},
                                               {"SoftwareReleaseVersion", "microsoft", "WSL"}};
    for (size_t i = 0; i < COUNT_OF(platforms); i++) {
        if (strcmp(name, platforms[i][0]) == 0 && strcasestr(value, platforms[i][1]))
            return platforms[i][2];
    }
    return NULL;
}

static void read_platform(struct nsys_capture *capture, struct database *database,
                          struct buffer *environment) {
    sqlite3_stmt *const rows =
        database_select(database, "TARGET_INFO_SYSTEM_ENV", "name, value", "");
    while (database_next(database, rows)) {
        const char *const name = column_string(rows, 0);
        const char *const value = column_string(rows, 1);
        if (!capture->blind_platform)
            capture->blind_platform = blind_platform_of(name, value);
        if (strcmp(name, "SupportsUMPageFaults") == 0)
            capture->lacks_fault_support = !is_true(value);
        else if (strcmp(name, "CudaDriverVersion") == 0)
            capture->driver_cuda = strtoul(value, NULL, 10);
        else if (strcmp(name, "Hostname") == 0 && capture->host.size == 0)
            buffer_add(&capture->host, value);
        else if (strcmp(name, "DeviceEnvironment") == 0)
            buffer_printf(environment, "%s;", value);
    }
}

static void read_export(struct nsys_capture *capture, struct database *database,
                        const char *table) {
    sqlite3_stmt *const rows = database_select(database, table, "name, value", "");
    while (database_next(database, rows)) {
        const char *const name = column_string(rows, 0);
        const char *const value = column_string(rows, 1);
        capture->states_export = true;
        if (strcmp(name, "EXPORT_PARAM_TABLES_TO_EXPORT") == 0)
            buffer_add(&capture->tables, value);
        else if (strcmp(name, "EXPORT_PARAM_TIMES_TO_EXPORT") == 0)
            capture->is_cut_in_time = *value != '\0';
        else if (strcmp(name, "EXPORT_PARAM_TIME_NORMALIZE") == 0)
            capture->is_normalized = is_true(value);
        else if (strcmp(name, "EXPORT_PARAM_TIME_SHIFT") == 0)
            capture->shift = strtoll(value, NULL, 10);
    }
}

void nsys_capture_init(struct nsys_capture *capture, struct database *database) {
    /* An export with this table is too old to have been made with --tables, so no table was left
     * out. */
    *capture = (struct nsys_capture){
        .rank = -1, .states_export = database_has(database, "TARGET_INFO_CUDA_GPU", NULL)};
    struct buffer environment = {0};
    read_options(capture, database, &environment);
    read_platform(capture, database, &environment);
    read_launcher(capture, buffer_string(&environment));
    buffer_finish(&environment);
    read_export(capture, database, "META_DATA_EXPORT");
    read_export(capture, database, "EXPORT_META_DATA");
    sqlite3_stmt *const rows =
        database_select(database, "TARGET_INFO_SESSION_START_TIME", "utcEpochNs?", "LIMIT 1");
    while (database_next(database, rows))
        capture->began = MAX(sqlite3_column_int64(rows, 0), 0);
}

void nsys_capture_finish(struct nsys_capture *capture) {
    buffer_finish(&capture->host);
    buffer_finish(&capture->command);
    buffer_finish(&capture->tables);
}

/* nsys matches whole table names. A backslash can make regcomp run for ever, so a pattern with one
 * is taken to match nothing. */
static bool matches(const char *pattern, const char *table) {
    regex_t compiled;
    if (strlen(pattern) > PATTERN_LENGTH_MAX || strchr(pattern, '\\') ||
        regcomp(&compiled, pattern, REG_ICASE) != 0)
        return false;
    regmatch_t match;
    const bool is_whole = regexec(&compiled, table, 1, &match, 0) == 0 && match.rm_so == 0 &&
                          table[match.rm_eo] == '\0';
    regfree(&compiled);
    return is_whole;
}

enum nsys_table nsys_table_state(const struct nsys_capture *capture, struct database *database,
                                 const char *table) {
    if (database_has(database, table, NULL))
        return NSYS_EXPORTED;
    if (!capture->states_export)
        return NSYS_EMPTY_OR_LEFT_OUT;
    char *const patterns = copy_string(buffer_string(&capture->tables));
    char *state;
    const char *pattern = strtok_r(patterns, " ,", &state);
    bool is_wanted = !pattern;
    for (size_t i = 0; pattern && !is_wanted && i < PATTERNS_MAX; i++) {
        is_wanted = matches(pattern, table);
        pattern = strtok_r(NULL, " ,", &state);
    }
    free(patterns);
    return is_wanted ? NSYS_EXPORTED : NSYS_LEFT_OUT;
}
