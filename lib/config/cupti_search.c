#include "lib/config/cupti_search.h"

#include "lib/base/paths.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef UM_BUILD_CUDA_HOME
#define UM_BUILD_CUDA_HOME "" /* the toolkit that the build used */
#endif

static const char *const layouts[] = {
    /* the toolkit and conda */
    "extras/CUPTI/lib64", "lib64", "lib", "targets/*/lib", "../../extras/CUPTI/lib64",
    /* the HPC SDK */
    "cuda/extras/CUPTI/lib64", "cuda/[0-9]*/extras/CUPTI/lib64", "[0-9]*/extras/CUPTI/lib64",
    "../cuda/[0-9]*/extras/CUPTI/lib64",
    /* wheels */
    "cuda_cupti/lib", "../cuda_cupti/lib", "lib/python3*/site-packages/nvidia/cu13/lib",
    "lib/python3*/site-packages/nvidia/cuda_cupti/lib"};

/* Of several versions, the last is taken for the newest. */
static void *open_last_match(const char *pattern) {
    void *library = NULL;
    glob_t found = {0};
    if (glob(pattern, GLOB_NOCHECK | GLOB_NOESCAPE, NULL, &found) == 0) {
        for (size_t i = found.gl_pathc; !library && i-- > 0;)
            library = dlopen(found.gl_pathv[i], RTLD_NOW | RTLD_LOCAL);
    }
    globfree(&found);
    return library;
}

static void *open_under(const char *root, const char *soname) {
    void *library = NULL;
    for (size_t i = 0; root && *root && !library && i < sizeof layouts / sizeof *layouts; i++) {
        char *const pattern = um_format("%s/%s/%s", root, layouts[i], soname);
        library = pattern ? open_last_match(pattern) : NULL;
        free(pattern);
    }
    return library;
}

/* The folder above the one that holds this file. */
static char *root_of(const char *file) {
    return file ? um_format("%.*s/..", (int)(strrchr(file, '/') - file), file) : NULL;
}

static char *root_of_nvcc(void) {
    char *nvcc = NULL;
    for (const char *folder = getenv("PATH"); folder && !nvcc; folder = strchr(folder, ':')) {
        folder += *folder == ':';
        char *const path = um_format("%.*s/nvcc", (int)strcspn(folder, ":"), folder);
        nvcc = path && access(path, X_OK) == 0 ? realpath(path, NULL) : NULL;
        free(path);
    }
    char *const root = root_of(nvcc);
    free(nvcc);
    return root;
}

void *um_cupti_open_installed(const char *soname, const char *runtime) {
    char *const runtime_root = root_of(runtime), *const nvcc_root = root_of_nvcc();
    const char *const roots[] = {
        runtime_root,         getenv("CUDA_HOME"),   getenv("CUDA_PATH"),    getenv("CUDA_ROOT"),
        getenv("NVHPC_ROOT"), getenv("VIRTUAL_ENV"), getenv("CONDA_PREFIX"), nvcc_root,
        "/usr/local/cuda",    UM_BUILD_CUDA_HOME};
    void *library = NULL;
    for (size_t i = 0; !library && i < sizeof roots / sizeof *roots; i++)
        library = open_under(roots[i], soname);
    free(nvcc_root);
    free(runtime_root);
    return library;
}
