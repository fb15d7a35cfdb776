#include "analyze/input/files/libarchive.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>

const struct libarchive *libarchive_load(void) {
    static struct libarchive calls;
    static void *library;
    library = library ? library : dlopen("libarchive.so.13", RTLD_NOW | RTLD_LOCAL);
    bool has_all = library != NULL;
#define FIND(result, name, parameters)                              \
    calls.name = has_all ? dlsym(library, "archive_" #name) : NULL; \
    has_all = calls.name != NULL;
    LIBARCHIVE_CALLS(FIND)
    return has_all ? &calls : NULL;
}
