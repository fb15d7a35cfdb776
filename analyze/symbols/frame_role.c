#include "analyze/symbols/frame_role.h"

#include "analyze/base/strings.h"
#include "analyze/symbols/cxx_name.h"

#include <fnmatch.h>

static const char *const cuda_functions[] = {"cuda[A-Z]*",
                                             "cu[A-Z]*",
                                             "__cuda*",
                                             "libcudart_static_*",
                                             "cudart::*",
                                             "__device_stub_*",
                                             "__wrapper__device_stub_*",
                                             NULL};
static const char *const cuda_modules[] = {"libcuda.so*", "libcudart[.-]*", "libcupti[.-]*", NULL};

static const char *const library_functions[] = {"Kokkos::*",        "kokkosp_*",   "std::*",
                                                "__gnu_cxx::*",     "thrust::*",   "cub::*",
                                                "umpire::*",        "camp::*",     "rmm::*",
                                                "RAJA::*",          "nvtx[A-Z3]*", "operator new*",
                                                "*::operator new*", "*::allocate", "*::do_allocate",
                                                "malloc",           "calloc",      "realloc",
                                                "memcpy",           "memmove",     "memset",
                                                "_start",           NULL};
static const char *const library_files[] = {
    "Kokkos_*.[ch]pp", "*/Kokkos_*.[ch]pp",  "*/include/c++/*", "*/bits/string_fortified.h",
    "*/nvtx3/*",       "*/include/thrust/*", "*/cccl/*",        NULL};
static const char *const library_modules[] = {
    "libc.so*",     "libc-[0-9]*",        "ld-linux*",      "libm.so*",       "libpthread*",
    "libstdc++*",   "libgcc_s*",          "libgfortran*",   "libgomp*",       "libomp*",
    "*kokkoscore*", "*kokkoscontainers*", "libumprof*",     "libumpire*",     "librmm*",
    "libjemalloc*", "libtcmalloc*",       "libcublas*",     "libcusparse*",   "libcusolver*",
    "libcufft*",    "libcurand*",         "libnvc.so*",     "libnvf.so*",     "libnvomp*",
    "libacc*",      "libcudafor*",        "libnvToolsExt*", "lib[at]san.so*", NULL};

static bool matches_any(const char *text, const char *const *patterns) {
    for (; *patterns; patterns++) {
        if (fnmatch(*patterns, text, 0) == 0)
            return true;
    }
    return false;
}

enum frame_role frame_role_of(const char *function, const char *file, const char *module) {
    struct buffer bare = {0};
    buffer_add_bare_name(&bare, or_empty(function));
    const char *const name = buffer_string(&bare);
    const char *const module_name = file_name_of(or_empty(module));
    enum frame_role role = FRAME_USER;
    if (matches_any(name, cuda_functions) || matches_any(module_name, cuda_modules))
        role = FRAME_CUDA;
    else if (matches_any(name, library_functions) || matches_any(or_empty(file), library_files) ||
             matches_any(module_name, library_modules))
        role = FRAME_LIBRARY;
    buffer_finish(&bare);
    return role;
}

bool is_kernel_wrapper(const char *caller, const char *stub) {
    if (!caller || !stub || !strstr(stub, "__device_stub_"))
        return false;
    struct buffer bare = {0};
    buffer_add_bare_name(&bare, caller);
    const char *const scope_end = strrchr(buffer_string(&bare), ':');
    const char *const name = scope_end ? scope_end + 1 : buffer_string(&bare);
    /* The stub's name holds the kernel's, mangled; that of a template's stub holds it plainly. */
    struct buffer mangled = {0};
    struct buffer plain = {0};
    buffer_printf(&mangled, "%zu%s", strlen(name), name);
    buffer_printf(&plain, "__device_stub_%s<", name);
    const bool is_wrapper = strstr(stub, mangled.data) || strstr(stub, plain.data);
    buffer_finish(&bare);
    buffer_finish(&mangled);
    buffer_finish(&plain);
    return is_wrapper;
}
