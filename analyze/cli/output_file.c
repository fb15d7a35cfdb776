#include "analyze/cli/output_file.h"

#include "analyze/base/scratch.h"
#include "analyze/input/files/input_search.h"
#include "lib/format/log_head.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_input(const struct stat *status, const struct input_list *inputs) {
    const struct file_identity output = {status->st_dev, status->st_ino};
    bool is_found = false;
    for (size_t i = 0; i < inputs->files.count; i++)
        is_found |= is_same_file(inputs->files.items[i].identity, output);
    for (size_t i = 0; i < inputs->archives.count; i++)
        is_found |= is_same_file(inputs->archives.items[i], output);
    return is_found;
}

/* Whether a compressed file holds inputs; it could also be an earlier pprof export. One that cannot
 * be searched is judged by its name. */
static bool holds_inputs(const char *path) {
    struct input_list held = {0};
    const bool holds_any = search_path(&held, path, &(struct failure){0});
    input_list_finish(&held);
    return holds_any || input_kind_by_name(path) != INPUT_FOREIGN;
}

/* What overwriting `path` would destroy, or NULL. A summary may replace a summary, and a converted
 * log another, since those can be made again. A recording cannot. */
static const char *what_would_be_lost(const struct options *options, const char *path) {
    struct um_log_head head;
    switch (input_kind_of_file(path, &(struct failure){0})) {
    case INPUT_LOG:
        return options->command == COMMAND_CONVERT && um_log_head_read(path, &head) &&
                       head.origin != UM_ORIGIN_COLLECTOR
                   ? NULL
                   : "a log";
    case INPUT_SUMMARY:
        return options->format == &summary_format ? NULL : "a summary";
    case INPUT_DATABASE:
        return "a database";
    case INPUT_NSYS_REPORT:
        return "a trace";
    case INPUT_PACKED:
        return holds_inputs(path) ? "an archive, or a compressed log, summary or trace" : NULL;
    default:
        return NULL;
    }
}

bool output_is_allowed(const struct options *options, const char *path,
                       const struct input_list *inputs, struct failure *failure) {
    struct stat status;
    const bool is_file = path && stat(path, &status) == 0 && S_ISREG(status.st_mode);
    if (is_file && is_input(&status, inputs))
        return FAIL(failure, "%s: this is an input, and will not be overwritten", path);
    const char *const loss = is_file ? what_would_be_lost(options, path) : NULL;
    if (loss)
        return FAIL(failure,
                    "%s: this is %s, and will not be overwritten; -o names the file to write", path,
                    loss);
    return !options->misnamed_output.text[0] || FAIL(failure, "%s", options->misnamed_output.text);
}

/* /dev/stdout may lead to a file that the shell opened, and that must not be replaced. */
static bool is_standard_output(const struct stat *status) {
    struct stat out;
    return fstat(STDOUT_FILENO, &out) == 0 && out.st_dev == status->st_dev &&
           out.st_ino == status->st_ino;
}

static mode_t usual_mode(void) {
    const mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static FILE *open_beside(struct output_file *output, const struct stat *old) {
    output->target = old ? realpath(output->name, NULL) : copy_string(output->name);
    if (!output->target || (old && access(output->target, W_OK) != 0))
        return NULL;
    const int file = scratch_open_draft(output->target);
    if (file < 0)
        return NULL;
    fchmod(file, old ? old->st_mode & 0777 : usual_mode());
    return fdopen(file, "w");
}

bool output_file_open(struct output_file *output, const char *path, struct failure *failure) {
    *output = (struct output_file){.stream = stdout, .name = path ? path : "standard output"};
    if (!path)
        return true;
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists && is_standard_output(&old))
        return true;
    output->stream = exists && !S_ISREG(old.st_mode) ? fopen(path, "we")
                                                     : open_beside(output, exists ? &old : NULL);
    if (output->stream)
        return true;
    failure_set(failure, "%s: cannot write: %s", path, strerror(errno));
    output_file_close(output, false, failure);
    return false;
}

bool output_file_close(struct output_file *output, bool is_wanted, struct failure *failure) {
    int error = 0;
    if (output->stream && (fflush(output->stream) != 0 || ferror(output->stream)))
        error = errno ? errno : EIO;
    if (output->stream && output->stream != stdout && fclose(output->stream) != 0 && !error)
        error = errno;
    const int draft_error = scratch_end_draft(is_wanted && !error ? output->target : NULL);
    error = error ? error : draft_error;
    free(output->target);
    output->stream = NULL;
    output->target = NULL;
    /* A reader such as `head` that has seen enough is no error. */
    if (is_wanted && error && error != EPIPE)
        return FAIL(failure, "%s: cannot write: %s", output->name, strerror(error));
    return is_wanted;
}
