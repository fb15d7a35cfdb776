#ifndef UM_BASE_PATHS_H
#define UM_BASE_PATHS_H

#include <stdbool.h>

/* These return text for the caller to free, or NULL when memory runs out. */
char *um_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
char *um_absolute_path(const char *path);

/* Like mkdir -p, and safe when many ranks do it at once. Sets errno on failure. */
bool um_make_folders(const char *path);

#endif
