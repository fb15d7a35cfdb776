#ifndef UM_BASE_PATHS_H
#define UM_BASE_PATHS_H

#include <stdbool.h>
#include <stddef.h>

/* These return text for the caller to free, or NULL when memory runs out. */
char *um_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
char *um_absolute_path(const char *path);

/* Writes `path` so that a shell reads it as one word, and cuts it short if it does not fit. It
 * allocates nothing, so a signal handler can call it. */
void um_quote_path(char *word, size_t size, const char *path);

/* Like mkdir -p, and safe when many ranks do it at once. Sets errno on failure. */
bool um_make_folders(const char *path);

#endif
