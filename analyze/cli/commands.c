#include "analyze/cli/commands.h"

#include "analyze/base/scratch.h"
#include "analyze/cli/event_commands.h"
#include "analyze/cli/inputs.h"
#include "analyze/cli/output_file.h"
#include "analyze/cli/terminal.h"
#include "analyze/model/arguments.h"
#include "analyze/model/rows.h"
#include "analyze/model/site.h"
#include "analyze/output/json/diff.h"
#include "analyze/output/text/diff.h"

#include <locale.h>
#include <signal.h>
#include <unistd.h>

/* One run's inputs on their way to a report. */
struct reading {
    struct input_list inputs;
    struct profile profile;
    struct observer observer;
    struct report report;
};

static bool reading_init(struct reading *reading, const struct options *options, char *const *paths,
                         size_t count, struct failure *failure) {
    uint32_t dimensions;
    if (!inputs_init(&reading->inputs, paths, count, options->input, failure) ||
        !output_is_allowed(options, options->output, &reading->inputs, failure) ||
        !plan_profile(options, &reading->inputs, &dimensions, failure))
        return false;
    profile_init(&reading->profile, dimensions);
    reading->profile.folds_regions = options->folds_regions;
    if (options->format->observer_create)
        reading->observer = options->format->observer_create();
    return true;
}

static void reading_finish(struct reading *reading, const struct options *options) {
    report_finish(&reading->report);
    if (reading->observer.see)
        options->format->observer_destroy(reading->observer.context);
    profile_finish(&reading->profile);
    input_list_finish(&reading->inputs);
}

/* Warns on stderr, for the outputs in which the user would not see the notes on missing data. */
static void warn_if_incomplete(const struct options *options, const struct reading *reading) {
    const struct coverage *const coverage = &reading->report.coverage;
    const bool is_shown =
        (options->format == &text_format && !options->output) || options->format == &json_format;
    mention_left_out(&reading->inputs, !is_shown);
    for (size_t i = 0; (!is_shown || options->is_strict) && i < coverage->notes.count; i++) {
        const struct coverage_note *const note = &coverage->notes.items[i];
        struct failure line;
        failure_set(&line, "%s: %s", note->code, note->text);
        if (note->is_warning)
            complain(line.text);
    }
}

static int write_diff(FILE *out, const struct options *options, const struct report *base,
                      const struct report *changed) {
    struct diff diff;
    diff_init(&diff, base, changed, options->thresholds.items, options->thresholds.count);
    (options->format == &json_format ? write_diff_json : write_diff_text)(out, &diff);
    const int status = diff_status(&diff);
    diff_finish(&diff);
    return status;
}

static int write_result(const struct options *options, struct reading *readings, size_t count,
                        FILE *out, struct failure *failure) {
    bool is_complete = true;
    for (size_t i = 0; i < count; i++) {
        /* Rows are not settled for a summary: it keeps every call path, so that it merges as its
         * logs would. */
        profile_skip_frames(&readings[i].profile, options->skipped_frames.items);
        readings[i].profile.source_folders = options->source_folders.items;
        if (options->format != &summary_format)
            rows_settle(&readings[i].profile);
        profile_settle_commands(&readings[i].profile, options->shows_arguments);
        report_init(&readings[i].report, &readings[i].profile, &options->view,
                    presentation_for(out, options->top));
        is_complete &= readings[i].report.coverage.is_complete;
        if (readings[i].inputs.other_runs.size > 0)
            coverage_add_other_runs(&readings[i].report.coverage,
                                    readings[i].inputs.other_runs.data);
        warn_if_incomplete(options, &readings[i]);
    }
    if (options->format->check && !options->format->check(&readings[0].report, failure))
        return EXIT_BAD_INPUT;
    struct failure warning;
    if (options->format->is_blank && options->format->is_blank(&readings[0].report, &warning))
        complain(warning.text);
    int status = 0;
    if (options->command == COMMAND_DIFF)
        status = write_diff(out, options, &readings[0].report, &readings[1].report);
    else
        options->format->write(out, &readings[0].report, readings[0].observer.context);
    return options->is_strict && !is_complete ? EXIT_INCOMPLETE : status;
}

static bool all_agree(const struct team *team, bool is_fine, struct failure *failure) {
    if (!team->agree || team->agree(is_fine))
        return is_fine;
    return is_fine &&
           FAIL(failure, "some ranks cannot see the inputs; they need a shared file system");
}

static int command_report(const struct options *options, const struct team *team,
                          struct failure *failure) {
    static const struct team alone = {.size = 1};
    const bool is_leader = team->rank == 0;
    /* A timeline must see every event, so one process reads them all. */
    if (options->format->observer_create) {
        if (!is_leader)
            return 0;
        team = &alone;
    }
    const size_t count = options->command == COMMAND_DIFF ? 2 : 1;
    struct reading readings[2] = {0};
    bool is_fine = true;
    for (size_t i = 0; is_fine && i < count; i++)
        is_fine = reading_init(&readings[i], options, options->paths + i,
                               count == 2 ? 1 : options->path_count, failure);

    struct output_file output = {0};
    if (is_fine && is_leader)
        is_fine = output_file_open(&output, options->output, failure);
    if (is_fine && is_leader && options->format->is_binary && isatty(fileno(output.stream)))
        is_fine = FAIL(failure, "--format %s is binary; give -o FILE", options->format->name);
    for (size_t i = 0; i < count && (is_fine = all_agree(team, is_fine, failure)); i++)
        is_fine =
            load_profile(&readings[i].profile, &readings[i].inputs, options,
                         readings[i].observer.see ? &readings[i].observer : NULL, team, failure);
    const int status =
        is_fine && is_leader ? write_result(options, readings, count, output.stream, failure) : 0;
    is_fine = output_file_close(&output, is_fine && status != EXIT_BAD_INPUT, failure);
    for (size_t i = 0; i < count; i++)
        reading_finish(&readings[i], options);
    return is_fine ? status : EXIT_BAD_INPUT;
}

static int run_command(const struct options *options, const struct team *team,
                       struct failure *failure) {
    if (options->command == COMMAND_REPORT || options->command == COMMAND_DIFF)
        return command_report(options, team, failure);
    if (team->rank > 0)
        return 0;
    if (options->command == COMMAND_CONVERT)
        return command_convert(options, failure);
    if (options->command == COMMAND_DUMP)
        return command_dump(options, failure);
    fputs(options->command == COMMAND_HELP ? usage_text : "um-report " UMPROF_VERSION "\n", stdout);
    return 0;
}

int um_report(int count, char **arguments, const struct team *team) {
    /* Names are UTF-8 whatever the user's locale, and failed writes are handled as errors. */
    setlocale(LC_CTYPE, "C.UTF-8");
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    progress_begin();
    struct options options;
    struct failure failure;
    const int status = options_init(&options, count, arguments, &failure)
                           ? run_command(&options, team, &failure)
                           : EXIT_BAD_INPUT;
    if (status == EXIT_BAD_INPUT && team->rank == 0)
        complain(failure.text);
    options_finish(&options);
    scratch_clear();
    return status;
}
