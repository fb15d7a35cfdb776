/* Looks for libcupti where the loader does not. */
#ifndef UM_CONFIG_CUPTI_SEARCH_H
#define UM_CONFIG_CUPTI_SEARCH_H

/* Opens the first copy in any CUDA installation; `runtime` is the loaded libcudart, or NULL. */
void *um_cupti_open_installed(const char *soname, const char *runtime);

#endif
