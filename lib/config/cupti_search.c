#include "lib/config/cupti_search.h"

#include "lib/base/paths.h"
#include "lib/base/platform.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef UM_BUILD_CUDA_HOME
#define UM_BUILD_CUDA_HOME "" /* the toolkit that the build used */
#endif

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define CUPTI_12 "libcupti.so.12"
#define CUPTI_13 "libcupti.so.13"

enum { FIRST_DRIVER_FOR_CUDA_13 = 580 };

struct search {
    um_cupti_visitor *visit;
    void *context;
    const char *const *sonames; /* best first, up to a NULL */
    bool is_over;
};

static const char *const layouts[] = {
    /* the toolkit and conda */
    "extras/CUPTI/lib64", "lib64", "lib", "targets/*/lib", "../../extras/CUPTI/lib64",
    /* the HPC SDK */
    "cuda/extras/CUPTI/lib64", "cuda/[0-9]*/extras/CUPTI/lib64", "[0-9]*/extras/CUPTI/lib64",
    "../cuda/[0-9]*/extras/CUPTI/lib64",
    /* wheels */
    "cuda_cupti/lib", "../cuda_cupti/lib", "lib/python3*/site-packages/nvidia/cu13/lib",
    "lib/python3*/site-packages/nvidia/cuda_cupti/lib"};

static char *loaded_file(const char *soname) {
    void *const library = dlopen(soname, RTLD_LAZY | RTLD_NOLOAD);
    struct link_map *map = NULL;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map) != 0)
        return NULL;
    return realpath(map->l_name, NULL);
}

char *um_loaded_runtime(void) {
    char *const runtime = loaded_file("libcudart.so.13");
    return runtime ? runtime : loaded_file("libcudart.so.12");
}

const char *um_library_version(const char *path) {
    const char *const suffix = path ? strstr(strrchr(path, '/'), ".so.") : NULL;
    return suffix ? suffix + strlen(".so.") : "";
}

static void offer(struct search *search, const char *name) {
    search->is_over = search->is_over || (name && !search->visit(name, search->context));
}

static int newest_first(const void *a, const void *b) {
    return strverscmp(*(char *const *)b, *(char *const *)a);
}

/* Frees the pattern. A pattern with no match is tried as a plain path, as a folder's name may hold
 * a "[". */
static void offer_matches(struct search *search, char *pattern) {
    glob_t found = {0};
    if (pattern && !search->is_over &&
        glob(pattern, GLOB_NOCHECK | GLOB_NOESCAPE | GLOB_NOSORT, NULL, &found) == 0) {
        qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, newest_first);
        for (size_t i = 0; i < found.gl_pathc; i++)
            offer(search, access(found.gl_pathv[i], R_OK) == 0 ? found.gl_pathv[i] : NULL);
    }
    globfree(&found);
    free(pattern);
}

static void search_under(struct search *search, const char *root) {
    for (const char *const *soname = search->sonames; root && *root && *soname; soname++) {
        for (size_t i = 0; i < COUNT(layouts); i++)
            offer_matches(search, um_format("%s/%s/%s", root, layouts[i], *soname));
    }
}

static bool is_default_folder(const char *folder) {
    const char *const chosen = getenv("LD_LIBRARY_PATH");
    return (strncmp(folder, "/lib", 4) == 0 || strncmp(folder, "/usr/lib", 8) == 0) &&
           !(chosen && strstr(chosen, folder));
}

/* The program's run path and LD_LIBRARY_PATH, in the loader's order. */
static void search_library_path(struct search *search) {
    void *const program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo size;
    Dl_serinfo *const path = dlinfo(program, RTLD_DI_SERINFOSIZE, &size) == 0
                                 ? calloc(1, size.dls_size + sizeof size)
                                 : NULL;
    if (path && dlinfo(program, RTLD_DI_SERINFOSIZE, path) == 0 &&
        dlinfo(program, RTLD_DI_SERINFO, path) == 0) {
        const Dl_serpath *const folders = path->dls_serpath;
        for (const Dl_serpath *folder = folders; folder < folders + path->dls_cnt; folder++) {
            for (const char *const *soname = search->sonames; *soname; soname++) {
                if (!is_default_folder(folder->dls_name))
                    offer_matches(search, um_format("%s/%s", folder->dls_name, *soname));
            }
        }
    }
    free(path);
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

static void search_places(struct search *search, const char *const *sonames, const char *runtime) {
    search->sonames = sonames;
    search_library_path(search);
    char *const runtime_root = root_of(runtime), *const nvcc_root = root_of_nvcc();
    const char *const roots[] = {
        getenv("CUDA_HOME"),   getenv("CUDA_PATH"),    getenv("CUDA_ROOT"), getenv("NVHPC_ROOT"),
        getenv("VIRTUAL_ENV"), getenv("CONDA_PREFIX"), runtime_root,        nvcc_root};
    for (size_t i = 0; i < COUNT(roots); i++)
        search_under(search, roots[i]);
    free(nvcc_root);
    free(runtime_root);
    for (const char *const *soname = sonames; *soname; soname++)
        offer(search, *soname);
    search_under(search, "/usr/local/cuda");
    search_under(search, "/usr/local/cuda-*");
    search_under(search, UM_BUILD_CUDA_HOME);
}

/* A compatibility package may bring a libcuda that is newer than the kernel's module. */
static bool can_use_cuda_13(void) {
    char *const driver = loaded_file("libcuda.so.1");
    long release = strtol(um_library_version(driver), NULL, 10);
    free(driver);
    release = release > 1 ? release : um_platform_driver_release("");
    return (release == 0 || release >= FIRST_DRIVER_FOR_CUDA_13) &&
           !um_platform_has_gpu_before_turing("");
}

void um_cupti_search(um_cupti_visitor *visit, void *context) {
    struct search search = {.visit = visit, .context = context};
    char *const runtime = um_loaded_runtime();
    const bool is_runtime_12 = strtol(um_library_version(runtime), NULL, 10) == 12;
    const char *const both[] = {is_runtime_12 ? CUPTI_12 : CUPTI_13,
                                is_runtime_12 ? CUPTI_13 : CUPTI_12, NULL};
    for (const char *const *soname = both; *soname; soname++)
        offer(&search, dlopen(*soname, RTLD_LAZY | RTLD_NOLOAD) ? *soname : NULL);
    if (can_use_cuda_13()) {
        search_places(&search, both, runtime);
    } else {
        search_places(&search, (const char *const[]){CUPTI_12, NULL}, runtime);
        search_places(&search, (const char *const[]){CUPTI_13, NULL}, runtime);
    }
    free(runtime);
}
