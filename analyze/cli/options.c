#include "analyze/cli/options.h"

#include "analyze/base/strings.h"
#include "analyze/cli/output_name.h"
#include "lib/format/number_list.h"
#include "lib/format/quantity.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char usage_text[] =
    "Usage: um-report [options] PATH...\n"
    "       um-report diff [options] BASE NEW\n"
    "       um-report convert -o OUT.umlog TRACE\n"
    "       um-report dump [--format json] PATH\n"
    "\n"
    "Says which Unified Memory allocation moved, why, from where, and what to change.\n"
    "A PATH is a log, a summary, an nsys report or SQLite export, or an nvprof database; or a "
    "folder\n"
    "or archive of them. It may be compressed, or - for standard input.\n"
    "\n"
    "  --by DIM[,DIM...]    allocation (default), instance, region, kernel, stack, line, cause,\n"
    "                       device, rank, thread\n"
    "  --allocation GLOB    only these allocations\n"
    "  --region GLOB        only these regions and those inside them\n"
    "  --kernel GLOB        only these kernels\n"
    "  --rank LIST          only these ranks, as in 0,4-7\n"
    "  --device LIST        only these devices\n"
    "  --time FROM:TO       only this time since the start, as in 1.5:20 or :500ms\n"
    "  --run NAME           this run, latest or all (default: the latest of each folder)\n"
    "  --fold-regions       join regions whose names differ only by a number, as \"step #\"\n"
    "  --sort METRIC        order rows by a heading or JSON key, as in 'TO GPU' or htod_bytes\n"
    "                       (default: time lost)\n"
    "  --top N              rows and problems to show as text; slices to keep in a trace\n"
    "  --format F           text (default), json, csv, html, trace, pprof, folded, cali, summary\n"
    "  -o, --output FILE    write to FILE; its extension picks the format, as in report.html\n"
    "  --arguments          show the program's arguments, where the input holds them\n"
    "  --no-arguments       leave them out (the default)\n"
    "  --strict             exit 3 if the data is incomplete\n"
    "  --skip-frames GLOB   look past these functions, files or binaries for your code "
    "(repeatable)\n"
    "  --sysroot DIR        look for the recorded binaries under DIR\n"
    "  --debug-dir DIR      look for binaries and debug files in DIR (repeatable)\n"
    "  --source-dir DIR     quote source lines from the files under DIR (repeatable)\n"
    "  --nsys FILE          the nsys that exports .nsys-rep files (default: the one on PATH)\n"
    "  --fail-above METRIC=LIMIT\n"
    "                       diff: exit 1 if the total grows by more than 10%, 64MiB, 5ms or the\n"
    "                       like (repeatable)\n"
    "  -h, --help; --version\n"
    "\n"
    "Exit status: 0 fine, 1 a limit was exceeded, 2 bad usage or unreadable input, 3 incomplete "
    "data\n"
    "or runs that cannot be compared.\n";

enum option_id {
    OPTION_BY = 256,
    OPTION_ALLOCATION,
    OPTION_REGION,
    OPTION_KERNEL,
    OPTION_RANK,
    OPTION_DEVICE,
    OPTION_TIME,
    OPTION_FOLD_REGIONS,
    OPTION_SORT,
    OPTION_TOP,
    OPTION_FORMAT,
    OPTION_STRICT,
    OPTION_RUN,
    OPTION_ARGUMENTS,
    OPTION_NO_ARGUMENTS,
    OPTION_NSYS,
    OPTION_SKIP_FRAMES,
    OPTION_SYSROOT,
    OPTION_DEBUG_DIR,
    OPTION_SOURCE_DIR,
    OPTION_FAIL_ABOVE,
    OPTION_VERSION,
};

static const struct option long_options[] = {
    {"by", required_argument, NULL, OPTION_BY},
    {"allocation", required_argument, NULL, OPTION_ALLOCATION},
    {"region", required_argument, NULL, OPTION_REGION},
    {"kernel", required_argument, NULL, OPTION_KERNEL},
    {"rank", required_argument, NULL, OPTION_RANK},
    {"device", required_argument, NULL, OPTION_DEVICE},
    {"time", required_argument, NULL, OPTION_TIME},
    {"fold-regions", no_argument, NULL, OPTION_FOLD_REGIONS},
    {"sort", required_argument, NULL, OPTION_SORT},
    {"top", required_argument, NULL, OPTION_TOP},
    {"format", required_argument, NULL, OPTION_FORMAT},
    {"strict", no_argument, NULL, OPTION_STRICT},
    {"run", required_argument, NULL, OPTION_RUN},
    {"arguments", no_argument, NULL, OPTION_ARGUMENTS},
    {"no-arguments", no_argument, NULL, OPTION_NO_ARGUMENTS},
    {"nsys", required_argument, NULL, OPTION_NSYS},
    {"skip-frames", required_argument, NULL, OPTION_SKIP_FRAMES},
    {"sysroot", required_argument, NULL, OPTION_SYSROOT},
    {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
    {"source-dir", required_argument, NULL, OPTION_SOURCE_DIR},
    {"fail-above", required_argument, NULL, OPTION_FAIL_ABOVE},
    {"version", no_argument, NULL, OPTION_VERSION},
    {"output", required_argument, NULL, 'o'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static bool refuse_choice(struct failure *failure, const char *option, const char *word,
                          size_t length, const char *(*choice)(size_t)) {
    struct buffer choices = {0};
    for (size_t i = 0; choice(i); i++)
        buffer_printf(&choices, "%s%s", i > 0 ? ", " : "", choice(i));
    failure_set(failure, "%s: '%.*s' is not one of %s", option, (int)length, word,
                buffer_string(&choices));
    buffer_finish(&choices);
    return false;
}

/* The position of a word among the choices. */
static bool choose(struct failure *failure, const char *option, const char *word, size_t length,
                   const char *(*choice)(size_t), size_t *position) {
    for (*position = 0; choice(*position); ++*position) {
        if (strlen(choice(*position)) == length &&
            strncasecmp(choice(*position), word, length) == 0)
            return true;
    }
    return refuse_choice(failure, option, word, length, choice);
}

static const char *dimension_choice(size_t i) {
    return i < DIMENSION_COUNT ? dimension_name(i) : NULL;
}

static const char *metric_choice(size_t i) {
    return i <= RUN_DURATION ? limited_name(i) : NULL;
}

static const char *sort_choice(size_t i) {
    static const char *const others[] = {"size_bytes", "instances", NULL};
    return i < METRIC_COUNT ? metric_name(i) : others[i - METRIC_COUNT];
}

static const char *format_choice(size_t i) {
    return formats[i] ? formats[i]->name : NULL;
}

static bool parse_dimensions(struct view_options *view, const char *list, struct failure *failure) {
    do {
        list += strspn(list, " ");
        const size_t length = strcspn(list, ", ");
        size_t dimension;
        if (!choose(failure, "--by", list, length, dimension_choice, &dimension))
            return false;
        bool is_new = true;
        for (size_t i = 0; i < view->by_count; i++)
            is_new &= view->by[i] != dimension;
        if (is_new)
            view->by[view->by_count++] = dimension;
        list += length + strspn(list + length, " ");
        list += *list == ',';
    } while (*list);
    return true;
}

/* "TO GPU" may also be typed as to-gpu, or as to_gpu. */
static bool is_heading(const char *heading, const char *text) {
    for (; *heading && *text; heading++, text++) {
        if (*heading == ' ' || *heading == '-' ? !strchr(" -_", *text)
                                               : tolower(*heading) != tolower((unsigned char)*text))
            return false;
    }
    return *heading == *text;
}

static bool set_order(struct view_options *view, enum row_order order, enum metric metric) {
    view->order = order;
    view->sort = metric;
    return true;
}

static bool parse_sort(struct options *options, const char *text, struct failure *failure) {
    static const struct {
        const char *heading;
        enum row_order order;
    } orders[] = {{"SIZE", ORDER_BY_SIZE},       {"COUNT", ORDER_BY_INSTANCES},
                  {"ADDRESS", ORDER_BY_ADDRESS}, {"SITE", ORDER_BY_SITE},
                  {"NAME", ORDER_BY_NAME},       {"CHANGE", ORDER_BY_METRIC}};
    struct view_options *const view = &options->view;
    options->sorted_dimension = DIMENSION_COUNT;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (is_heading(metric_header(metric), text))
            return set_order(view, ORDER_BY_METRIC, metric);
    }
    if (is_heading("INCL TO GPU", text) || is_heading("EXCL TO GPU", text))
        return set_order(view, ORDER_BY_METRIC, METRIC_HTOD_BYTES);
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        if (is_heading(orders[i].heading, text))
            return set_order(view, orders[i].order, METRIC_COUNT);
    }
    size_t position;
    if (choose(failure, "--sort", text, strlen(text), dimension_choice, &position)) {
        options->sorted_dimension = position;
        return set_order(view, ORDER_BY_NAME, METRIC_COUNT);
    }
    return choose(failure, "--sort takes a heading of the table, as in 'TO GPU', or a JSON key",
                  text, strlen(text), sort_choice, &position) &&
           set_order(view,
                     position < METRIC_COUNT ? ORDER_BY_METRIC
                                             : ORDER_BY_SIZE + position - METRIC_COUNT,
                     MIN(position, METRIC_COUNT));
}

static bool parse_time(struct options *options, const char *text, struct failure *failure) {
    const char *const colon = strchr(text, ':');
    char *const from = copy_text(text, colon ? (size_t)(colon - text) : 0);
    const bool is_valid = colon &&
                          (!*from || duration_parse(from, &options->view.filters.from_ns)) &&
                          (!colon[1] || duration_parse(colon + 1, &options->view.filters.to_ns));
    free(from);
    options->has_time = true;
    if (!is_valid)
        return FAIL(failure, "--time: '%s' is not FROM:TO, as in 1.5:20 or :500ms", text);
    return options->view.filters.from_ns < options->view.filters.to_ns ||
           FAIL(failure, "--time: '%s' ends before it begins", text);
}

static bool parse_threshold(struct options *options, const char *text, struct failure *failure) {
    const char *const equals = strchr(text, '=');
    size_t metric;
    struct threshold threshold;
    if (!equals)
        return FAIL(failure, "--fail-above: '%s' is not METRIC=LIMIT, as in htod_bytes=10%%", text);
    if (!choose(failure, "--fail-above", text, (size_t)(equals - text), metric_choice, &metric) ||
        !threshold_parse(&threshold, metric, equals + 1, failure))
        return false;
    VECTOR_PUSH(&options->thresholds, threshold);
    return true;
}

static bool check_list(const char *option, const char *list, struct failure *failure) {
    return um_number_list_is_valid(list) ||
           FAIL(failure, "%s: '%s' is not a list such as 0,4-7", option, list);
}

static bool check_folder(const char *option, const char *path, struct failure *failure) {
    struct stat status;
    return (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) ||
           FAIL(failure, "%s: %s is not a folder", option, path);
}

static bool set_filter(const char **filter, const char *option, const char *value,
                       struct failure *failure) {
    if (*filter)
        return FAIL(failure, "%s is given twice; use one pattern or list", option);
    *filter = value;
    return true;
}

static bool parse_top(struct options *options, const char *text, struct failure *failure) {
    char *end;
    const long long top = strtoll(text, &end, 10);
    options->top = (size_t)top;
    return (top > 0 && !*end) || FAIL(failure, "--top: '%s' is not a positive number", text);
}

static void append_word(word_list *list, const char *word) {
    list->count -= list->count > 0;
    VECTOR_PUSH(list, word);
    VECTOR_PUSH(list, NULL);
}

static bool apply_option(struct options *options, int id, const char *value,
                         struct failure *failure) {
    struct filters *const filters = &options->view.filters;
    size_t position;
    switch (id) {
    case OPTION_BY:
        return parse_dimensions(&options->view, value, failure);
    case OPTION_ALLOCATION:
        return set_filter(&filters->allocation, "--allocation", value, failure);
    case OPTION_REGION:
        return set_filter(&filters->region, "--region", value, failure);
    case OPTION_KERNEL:
        return set_filter(&filters->kernel, "--kernel", value, failure);
    case OPTION_RANK:
        return check_list("--rank", value, failure) &&
               set_filter(&filters->ranks, "--rank", value, failure);
    case OPTION_DEVICE:
        return check_list("--device", value, failure) &&
               set_filter(&filters->devices, "--device", value, failure);
    case OPTION_TIME:
        return parse_time(options, value, failure);
    case OPTION_FOLD_REGIONS:
        options->folds_regions = true;
        return true;
    case OPTION_SORT:
        return parse_sort(options, value, failure);
    case OPTION_TOP:
        return parse_top(options, value, failure);
    case OPTION_FORMAT:
        if (!choose(failure, "--format", value, strlen(value), format_choice, &position))
            return false;
        options->format = formats[position];
        return true;
    case OPTION_STRICT:
        options->is_strict = true;
        return true;
    case OPTION_RUN:
        return set_filter(&options->input.run, "--run", value, failure);
    case OPTION_ARGUMENTS:
    case OPTION_NO_ARGUMENTS:
        options->shows_arguments = id == OPTION_ARGUMENTS;
        return true;
    case OPTION_NSYS:
        options->input.nsys = value;
        return !strchr(value, '/') || access(value, X_OK) == 0 ||
               FAIL(failure, "--nsys: %s: %s", value, strerror(errno));
    case OPTION_SYSROOT:
        options->sysroot = value;
        return check_folder("--sysroot", value, failure);
    case OPTION_SKIP_FRAMES:
        append_word(&options->skipped_frames, value);
        return *value || FAIL(failure, "--skip-frames: the pattern is empty");
    case OPTION_DEBUG_DIR:
        VECTOR_PUSH(&options->debug_folders, value);
        return check_folder("--debug-dir", value, failure);
    case OPTION_SOURCE_DIR:
        append_word(&options->source_folders, value);
        return check_folder("--source-dir", value, failure);
    case OPTION_FAIL_ABOVE:
        return parse_threshold(options, value, failure);
    case 'o':
        options->output = strcmp(value, "-") == 0 ? NULL : value;
        return *value || FAIL(failure, "-o needs a file name");
    default:
        options->command = id == 'h' ? COMMAND_HELP : COMMAND_VERSION;
        return true;
    }
}

static bool check_order(const struct options *options, struct failure *failure) {
    const struct view_options *const view = &options->view;
    const enum dimension sorted = options->sorted_dimension;
    if (view->order == ORDER_BY_NAME)
        return sorted == DIMENSION_COUNT || sorted == view->by[0] ||
               (sorted == BY_ALLOCATION && view->by[0] == BY_INSTANCE) ||
               FAIL(failure, "--sort: to order rows by %s, put it first in --by",
                    dimension_name(sorted));
    const bool is_table = options->format == &text_format || options->format == &json_format;
    const bool is_timed =
        view->by_count == 1 &&
        (view->by[0] == BY_REGION || (view->by[0] == BY_KERNEL && KERNEL_TIMES >> view->sort & 1));
    if (is_table && is_code_time(view->sort) && !is_timed)
        return FAIL(failure, "--sort: %s needs %s alone", metric_name(view->sort),
                    KERNEL_TIMES >> view->sort & 1 ? "--by kernel or --by region" : "--by region");
    if (view->sort == METRIC_IN_PLACE_NS && !view_is_by_allocation(view))
        return FAIL(failure, "--sort: in_place_ns needs allocation in --by");
    if (view->order == ORDER_BY_ADDRESS && !(view_dimensions(view) & DIMENSION(INSTANCE)))
        return FAIL(failure, "--sort: only instances have an address; add instance to --by");
    return view->order == ORDER_BY_METRIC || view_is_by_allocation(view) ||
           FAIL(failure, "--sort: only allocations have a site, a size and instances; add "
                         "allocation to --by");
}

static bool check_command(const struct options *options, bool shapes_report,
                          struct failure *failure) {
    const bool is_plain = options->format == &text_format || options->format == &json_format;
    if (options->thresholds.count > 0 && options->command != COMMAND_DIFF)
        return FAIL(failure, "--fail-above is an option of um-report diff");
    if (!check_order(options, failure))
        return false;
    if (options->command == COMMAND_REPORT) {
        if (options->format == &summary_format &&
            (filters_dimensions(&options->view.filters) || options->has_time))
            return FAIL(failure, "a summary holds a whole run; apply filters when reading it");
        return options->path_count > 0 ||
               FAIL(failure, "name a log, a folder of logs or a trace; see um-report --help");
    }
    if (options->command == COMMAND_DIFF) {
        const uint32_t comparable = DIMENSION(ALLOCATION) | DIMENSION(REGION) | DIMENSION(KERNEL);
        for (size_t i = 0; i < options->view.by_count; i++) {
            if (!(comparable >> options->view.by[i] & 1))
                return FAIL(failure, "diff compares by allocation, region or kernel, not by %s",
                            dimension_name(options->view.by[i]));
        }
        return (options->path_count == 2 || FAIL(failure, "diff takes two paths, BASE and NEW")) &&
               (is_plain || FAIL(failure, "diff writes text or json"));
    }
    const char *const name = options->command == COMMAND_DUMP ? "dump" : "convert";
    if (shapes_report)
        return FAIL(failure, "%s gives every event; it takes no --by, filters, --sort or --top",
                    name);
    if (options->path_count != 1)
        return FAIL(failure, "%s takes one path", name);
    if (options->command == COMMAND_DUMP)
        return is_plain || FAIL(failure, "dump writes text or json");
    return (options->output && options->format == &text_format) ||
           FAIL(failure, "convert needs -o OUT.umlog, and no --format");
}

static void take_command(struct options *options) {
    static const char *const names[] = {
        [COMMAND_DIFF] = "diff", [COMMAND_CONVERT] = "convert", [COMMAND_DUMP] = "dump"};
    for (enum command command = COMMAND_DIFF; options->path_count > 0 && command <= COMMAND_DUMP;
         command++) {
        if (strcmp(options->paths[0], names[command]) == 0) {
            options->command = command;
            options->paths++;
            options->path_count--;
            return;
        }
    }
}

/* A name that does not fit the format is refused only later, so that a more useful error comes
 * first, such as that the file is a log. */
static void choose_format_by_name(struct options *options) {
    const char *const path = or_empty(options->output);
    const struct format *format = &text_format;
    const enum output_name name = output_name_of(path, &format);
    const char *remedy = NULL;
    if (options->command == COMMAND_CONVERT)
        remedy = name == NAME_OF_LOG ? NULL : "convert writes a log; end the name in .umlog";
    else if (options->command != COMMAND_REPORT)
        remedy = name == NAME_OF_FORMAT && (format == &text_format || format == &json_format)
                     ? NULL
                     : "diff and dump write text or json; end the name in .txt or .json, or give "
                       "--format";
    else if (name != NAME_OF_FORMAT)
        remedy = "no format has this extension; use .txt, .html, .json, .csv, .trace.json, .pb.gz, "
                 ".folded, .cali or .summary, or give --format";
    if (remedy && name != NAME_IS_NEUTRAL)
        failure_set(&options->misnamed_output, "-o %s: %s", path, remedy);
    options->format = remedy ? &text_format : format;
}

bool options_init(struct options *options, int count, char **arguments, struct failure *failure) {
    *options = (struct options){.view.sort = METRIC_COUNT, .view.filters.to_ns = UINT64_MAX};
    bool shapes_report = false;
    opterr = 0;
    for (int id; (id = getopt_long(count, arguments, ":o:h", long_options, NULL)) != -1;) {
        if (id == '?' && optopt > 0 && optopt < OPTION_BY)
            return FAIL(failure, "unknown option -%c; see um-report --help", optopt);
        if (id == '?' || id == ':')
            return FAIL(failure, "%s %s; see um-report --help",
                        id == ':' ? "a value is missing after" : "unknown option",
                        arguments[optind - 1]);
        if (!apply_option(options, id, optarg, failure))
            return false;
        if (options->command != COMMAND_REPORT)
            return true;
        shapes_report |= id >= OPTION_BY && id <= OPTION_TOP;
    }
    options->paths = arguments + optind;
    options->path_count = (size_t)(count - optind);
    take_command(options);
    if (!options->format)
        choose_format_by_name(options);
    /* Keep all runs, so that convert refuses several traces instead of silently picking the
     * latest. */
    if (options->command == COMMAND_CONVERT && !options->input.run)
        options->input.run = "all";
    options->input.takes_only_run = options->command == COMMAND_DIFF;
    if (options->view.by_count == 0)
        options->view.by[options->view.by_count++] = BY_ALLOCATION;
    return check_command(options, shapes_report, failure);
}

void options_finish(struct options *options) {
    free(options->debug_folders.items);
    free(options->skipped_frames.items);
    free(options->source_folders.items);
    free(options->thresholds.items);
}
