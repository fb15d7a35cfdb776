#ifndef UM_BASE_STRINGS_H
#define UM_BASE_STRINGS_H

#include <stdbool.h>
#include <string.h>

static inline bool has_prefix(const char *string, const char *prefix) {
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

static inline bool has_suffix(const char *string, const char *suffix) {
    const size_t length = strlen(string);
    return length >= strlen(suffix) && strcmp(string + length - strlen(suffix), suffix) == 0;
}

static inline const char *file_name_of(const char *path) {
    const char *const slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static inline const char *or_empty(const char *string) {
    return string ? string : "";
}

#endif
