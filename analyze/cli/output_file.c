#include "analyze/cli/output_file.h"

#include "analyze/base/scratch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool output_spares(const char *path, const struct input_list *inputs, struct failure *failure) {
    struct stat status;
    if (!path || stat(path, &status) != 0)
        return true;
    const struct file_identity output = {status.st_dev, status.st_ino};
    bool is_input = false;
    for (size_t i = 0; i < inputs->files.count; i++)
        is_input |= is_same_file(inputs->files.items[i].identity, output);
    for (size_t i = 0; i < inputs->archives.count; i++)
        is_input |= is_same_file(inputs->archives.items[i], output);
    return !is_input || FAIL(failure, "%s: this is an input, and will not be overwritten", path);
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
