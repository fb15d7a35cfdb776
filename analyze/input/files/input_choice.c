#include "analyze/input/files/input_choice.h"

#include "analyze/base/strings.h"
#include "analyze/input/files/nsys_export.h"

#include <stdlib.h>

/* A converted log's first event comes soon after the first call of its trace. */
#define SAME_CAPTURE_NS UINT64_C(10000000000)

/* A log from um-report convert has its trace's name for a command. */
static bool is_converted_from(const struct input_file *log, const struct input_file *trace) {
    const struct recording *const recording = log->recordings.items;
    if (log->kind != INPUT_LOG || !recording || !recording->is_import ||
        strcmp(recording->command, file_name_of(trace->path)) != 0)
        return false;
    if (trace->session.begin == 0)
        return trace->changed <= log->changed;
    return recording->start + SAME_CAPTURE_NS >= trace->session.begin &&
           recording->start <= trace->session.end;
}

/* Accounts for traces that lie beside logs, and so are not read. Beside the collector's logs, a
 * trace is just another run. Beside converted logs, one that was not converted is missing data: it
 * may be the rest of their job, or a later recording. */
static void account_for_traces(struct input_list *list, size_t first,
                               const struct input_options *options) {
    struct input_file *const files = list->files.items;
    bool has_own_logs = false;
    for (size_t i = first; i < list->files.count; i++) {
        input_describe(list, &files[i], options);
        has_own_logs |= files[i].kind == INPUT_LOG && files[i].recordings.count > 0 &&
                        !files[i].recordings.items[0].is_import;
    }
    const char *other_run = NULL;
    size_t other_runs = 0;
    for (const struct input_file *trace = files + first; trace < files + list->files.count;
         trace++) {
        bool is_lost = is_trace_kind(trace->kind);
        for (size_t i = first; is_lost && i < list->files.count; i++)
            is_lost = !is_converted_from(&files[i], trace);
        if (is_lost && (!has_own_logs || input_kind_by_name(trace->name) == INPUT_LOG))
            input_list_add_unread(list, trace->name,
                                  "a trace is not added to the logs beside it; name it alone "
                                  "to read it, or move it away",
                                  INPUT_LOG);
        else if (is_lost && other_runs++ == 0)
            other_run = trace->name;
    }
    if (other_runs == 0 || (options->run && strcmp(options->run, "all") != 0))
        return;
    buffer_start_sentence(&list->other_runs);
    buffer_printf(&list->other_runs, "A trace beside logs is not read unless you name it (%s",
                  other_run);
    if (other_runs > 1)
        buffer_printf(&list->other_runs, " and %zu more", other_runs - 1);
    buffer_add(&list->other_runs, ").");
}

static bool is_passed_over(enum input_kind kind, enum input_kind chosen) {
    return kind > chosen && !(is_trace_kind(kind) && is_trace_kind(chosen));
}

void choose_kind(struct input_list *list, size_t first, size_t first_unread,
                 const struct input_options *options) {
    enum input_kind chosen = INPUT_FOREIGN;
    bool has_traces = false;
    for (size_t i = first; i < list->files.count; i++) {
        chosen = MIN(chosen, list->files.items[i].kind);
        has_traces |= is_trace_kind(list->files.items[i].kind);
    }
    if (chosen == INPUT_LOG && has_traces)
        account_for_traces(list, first, options);
    for (size_t i = first; i < list->files.count; i++) {
        if (is_passed_over(list->files.items[i].kind, chosen))
            input_drop(&list->files.items[i]);
    }
    input_list_close_gaps(list);
    size_t kept = first_unread;
    for (size_t i = first_unread; i < list->unread.count; i++) {
        const struct unread_input input = list->unread.items[i];
        if (is_passed_over(input.kind, chosen)) {
            free(input.name);
            free(input.why);
        } else {
            list->unread.items[kept++] = input;
        }
    }
    list->unread.count = kept;
}

static bool export_report(struct input_file *file, const char *nsys, struct failure *why) {
    char *const database = nsys ? nsys_export(nsys, file->path, why) : NULL;
    if (!nsys)
        nsys_explain_absence(file->name, why);
    if (!database) {
        const struct failure cause = *why;
        return FAIL(why, "%s%s", or_empty(file->doubt), cause.text);
    }
    free(file->path);
    free(file->doubt);
    file->path = database;
    file->doubt = NULL;
    file->kind = INPUT_DATABASE;
    return true;
}

bool export_reports(struct input_list *list, const struct input_options *options,
                    struct failure *failure) {
    if (!input_list_has(list, INPUT_NSYS_REPORT))
        return true;
    char *const nsys = options->nsys ? copy_string(options->nsys) : nsys_find();
    bool is_fine = true;
    for (size_t i = 0; is_fine && i < list->files.count; i++) {
        struct input_file *const file = &list->files.items[i];
        struct failure why;
        if (file->kind != INPUT_NSYS_REPORT || export_report(file, nsys, &why))
            continue;
        failure_set(failure, "%s: %s", file->name, why.text);
        is_fine = file->is_found;
        input_list_add_unread(list, file->name, why.text, INPUT_NSYS_REPORT);
        input_drop(file);
    }
    free(nsys);
    input_list_close_gaps(list);
    return is_fine && list->files.count > 0;
}
