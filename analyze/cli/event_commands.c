#include "analyze/cli/event_commands.h"

#include "analyze/base/strings.h"
#include "analyze/cli/inputs.h"
#include "analyze/cli/load.h"
#include "analyze/cli/output_file.h"
#include "analyze/cli/terminal.h"
#include "analyze/input/import/import.h"
#include "analyze/output/dump.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { KEPT_LOG_LEVEL = 6, COPY_SIZE = 1 << 16 };

static bool name_the_file(const char *path, struct failure *failure) {
    const struct failure cause = *failure;
    return FAIL(failure, "%s: %s", path, cause.text);
}

static void on_progress(void *context, double share) {
    (void)context;
    progress_update(share);
}

static bool import_logs(struct imported_logs *imported, const struct input_file *trace, int level,
                        struct failure *failure) {
    const bool is_fine = import_database(
        imported, trace->path,
        &(struct import_options){level, {usable_cores(), on_progress, NULL}, NULL}, failure);
    progress_end();
    return is_fine || name_the_file(trace->name, failure);
}

static bool save_log(const struct options *options, int file, const char *path,
                     const struct input_list *inputs, struct failure *failure) {
    struct output_file output;
    if (!output_is_allowed(options, path, inputs, failure) ||
        !output_file_open(&output, path, failure))
        return false;
    char bytes[COPY_SIZE];
    ssize_t size;
    for (off_t offset = 0; (size = pread(file, bytes, sizeof bytes, offset)) > 0; offset += size)
        fwrite(bytes, 1, (size_t)size, output.stream);
    return output_file_close(
        &output, size == 0 || FAIL(failure, "cannot read a temporary file: %s", strerror(errno)),
        failure);
}

/* A log holds one process, so a trace of several gives OUT.PID.umlog for each. */
static bool save_logs(const struct options *options, const struct imported_logs *imported,
                      const struct input_list *inputs, struct failure *failure) {
    const char *const path = options->output;
    if (imported->logs.count == 1)
        return save_log(options, imported->logs.items[0].file, path, inputs, failure);
    const size_t stem = strlen(path) - (has_suffix(path, ".umlog") ? strlen(".umlog") : 0);
    bool is_fine = true;
    for (size_t i = 0; is_fine && i < imported->logs.count; i++) {
        struct buffer name = {0};
        buffer_printf(&name, "%.*s.%u.umlog", (int)stem, path, imported->logs.items[i].pid);
        is_fine = save_log(options, imported->logs.items[i].file, name.data, inputs, failure);
        buffer_add(&name, ": written, for one of the trace's processes");
        if (is_fine)
            complain(name.data);
        buffer_finish(&name);
    }
    return is_fine;
}

/* Refuses a trace with unread parts, since the converted log could not say that something is
 * missing. */
static bool is_one_whole_trace(const struct input_list *inputs, const char *path,
                               struct failure *failure) {
    if (inputs->unread.count > 0)
        return FAIL(failure, "%s: %s", inputs->unread.items[0].name, inputs->unread.items[0].why);
    return (inputs->files.count == 1 && inputs->files.items[0].kind == INPUT_DATABASE) ||
           FAIL(failure,
                "%s: convert takes an nsys or nvprof database, or an nsys report; one at a time",
                path);
}

int command_convert(const struct options *options, struct failure *failure) {
    struct input_list inputs;
    struct imported_logs imported = {0};
    const bool is_fine = inputs_init(&inputs, options->paths, 1, options->input, failure) &&
                         is_one_whole_trace(&inputs, options->paths[0], failure) &&
                         output_is_allowed(options, options->output, &inputs, failure) &&
                         import_logs(&imported, &inputs.files.items[0], KEPT_LOG_LEVEL, failure) &&
                         save_logs(options, &imported, &inputs, failure);
    mention_left_out(&inputs, true);
    imported_logs_finish(&imported);
    input_list_finish(&inputs);
    return is_fine ? 0 : EXIT_BAD_INPUT;
}

struct dump {
    FILE *out;
    struct dump_options options;
    bool is_incomplete;
};

static bool dump_log(struct dump *dump, int file, const char *path, struct failure *failure) {
    struct log_reader *const reader = log_reader_create(file, failure);
    if (!reader)
        return name_the_file(path, failure);
    dump_write(dump->out, reader, dump->options);
    const struct log_state state = log_reader_state(reader);
    log_reader_destroy(reader);
    if (!state.has_end || state.damaged_blocks > 0 || state.is_past_limits) {
        struct failure warning;
        failure_set(&warning, "%s: %s; some events are missing", path,
                    state.has_end || state.damaged_blocks > 0 ? NOTE_CORRUPT : UM_NOTE_TRUNCATED);
        complain(warning.text);
        dump->is_incomplete = true;
    }
    return true;
}

static bool dump_input(struct dump *dump, const struct input_file *input, struct failure *failure) {
    if (input->kind == INPUT_SUMMARY)
        return FAIL(failure, "%s: a summary holds no events, so dump needs the logs", input->name);
    if (input->kind == INPUT_DATABASE) {
        struct imported_logs imported;
        bool is_fine = import_logs(&imported, input, 0, failure);
        for (size_t i = 0; is_fine && i < imported.logs.count; i++)
            is_fine = dump_log(dump, imported.logs.items[i].file, input->name, failure);
        imported_logs_finish(&imported);
        return is_fine;
    }
    const int file = open(input->path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return FAIL(failure, "%s: %s", input->name, strerror(errno));
    const bool is_fine = dump_log(dump, file, input->name, failure);
    close(file);
    return is_fine;
}

int command_dump(const struct options *options, struct failure *failure) {
    struct input_list inputs;
    struct output_file output = {0};
    bool is_fine = inputs_init(&inputs, options->paths, 1, options->input, failure) &&
                   output_is_allowed(options, options->output, &inputs, failure) &&
                   output_file_open(&output, options->output, failure);
    struct dump dump = {output.stream,
                        {options->format == &json_format, !options->shows_arguments},
                        inputs.unread.count > 0};
    mention_left_out(&inputs, true);
    for (size_t i = 0; is_fine && i < inputs.unread.count; i++) {
        struct failure warning;
        failure_set(&warning, "%s: " UM_NOTE_UNREAD_INPUT ": %s", inputs.unread.items[i].name,
                    inputs.unread.items[i].why);
        complain(warning.text);
    }
    for (size_t i = 0; is_fine && i < inputs.files.count; i++)
        is_fine = dump_input(&dump, &inputs.files.items[i], failure);
    is_fine = output_file_close(&output, is_fine, failure);
    input_list_finish(&inputs);
    if (!is_fine)
        return EXIT_BAD_INPUT;
    return options->is_strict && dump.is_incomplete ? EXIT_INCOMPLETE : 0;
}
