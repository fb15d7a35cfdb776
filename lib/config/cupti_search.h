/* Finds the copies of libcupti on this machine. */
#ifndef UM_CONFIG_CUPTI_SEARCH_H
#define UM_CONFIG_CUPTI_SEARCH_H

#include <stdbool.h>

/* Returns whether the search goes on. `name` is for dlopen, and lasts for the call. */
typedef bool um_cupti_visitor(const char *name, void *context);

/* Visits each place in turn, starting where the user pointed, and within a place the best version
 * first. One copy may be visited under several names. */
void um_cupti_search(um_cupti_visitor *visit, void *context);

/* The real path of the libcudart in this process, which the caller frees, or NULL. */
char *um_loaded_runtime(void);

/* What follows ".so." in the name of a library, which may be NULL. */
const char *um_library_version(const char *path);

#endif
