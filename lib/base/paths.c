#include "lib/base/paths.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

char *um_format(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return length < 0 ? NULL : text;
}

char *um_absolute_path(const char *path) {
    char *const folder = *path == '/' ? NULL : getcwd(NULL, 0);
    char *const absolute = folder ? um_format("%s/%s", folder, path) : strdup(path);
    free(folder);
    return absolute;
}

void um_quote_path(char *word, size_t size, const char *path) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";
    static const char quote[] = "'\\''";
    const bool needs_quotes = path[strspn(path, plain)] != '\0';
    char *end = stpcpy(word, needs_quotes ? "'" : "");
    for (; *path && (size_t)(end - word) + sizeof quote < size; path++)
        end = *path == '\'' ? stpcpy(end, quote) : mempcpy(end, path, 1);
    stpcpy(end, needs_quotes ? "'" : "");
}

static bool make_folder(const char *path) {
    return mkdir(path, 0777) == 0 || errno == EEXIST;
}

bool um_make_folders(const char *path) {
    if (make_folder(path))
        return true;
    const char *const slash = strrchr(path, '/');
    if (errno != ENOENT || !slash || slash == path)
        return false;
    char *const parent = strndup(path, (size_t)(slash - path));
    const bool is_made = parent && um_make_folders(parent) && make_folder(path);
    const int error = errno;
    free(parent);
    errno = error;
    return is_made;
}
