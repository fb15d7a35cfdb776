#include "analyze/symbols/frame_role.h"

#include "analyze/base/strings.h"
#include "analyze/symbols/cxx_name.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

/* clang-format off */
static const char *const cuda_functions[] = {
    "cuda[A-Z]*", "cu[A-Z]*", "__cuda*", "libcudart_static_*", "cudart::*", "*__device_stub_*", NULL};
static const char *const cuda_modules[] = {"libcuda.so*", "libcudart[.-]*", "libcupti[.-]*", NULL};

static const char *const mpi_functions[] = {"MPI_*", "PMPI_*", "MPI[RD]*_*", NULL};
static const char *const mpi_modules[] = {
    "libmpi[._]*", "libmpich*", "libmpifort*", "libopen-*", "libmca_*", "mca_*", "libuc[cmpst][._]*",
    "libfabric*", NULL};

static const char *const openmp_modules[] = {
    "libgomp[.-]*", "libomp[.-]*", "libiomp5*", "libnvomp*", "libcraymp*", NULL};

static const char *const library_functions[] = {
    "Kokkos::*", "kokkosp_*", "std::*", "__gnu_cxx::*", "thrust::*", "cub::*", "RAJA::*",
    "umpire::*", "camp::*", "rmm::*", "cuda::*", "amrex::*", "nvtx[A-Z3]*", "umprof_*", "__umprof_MOD_*",
    "alloc::alloc::*", "alloc::raw_vec::*", "alloc::vec::*", "alloc::boxed::*", "core::ops::*",
    "core::ptr::*", "core::iter::*", "core::alloc::*", "__rust_*", "__rustc::*", "__rg_*",
    "operator new*", "*::operator new*", "*::do_allocate", "*[Aa]lloc*::allocate",
    "*[Pp]ool*::allocate", "*[Rr]esource*::allocate",
    "malloc", "calloc", "realloc", "memcpy", "memmove", "memset", "_start", NULL};
static const char *const library_files[] = {
    "Kokkos_*.[ch]pp", "*/Kokkos_*.[ch]pp", "*/include/c++/*", "*/bits/string_fortified.h",
    "*/nvtx3/*", "*/include/thrust/*", "*/cccl/*", "*/include/rapids/*", "*/include/rmm/*",
    "AMReX_*", "*/AMReX_*", "/rustc/*", "*/rustlib/*", "*/.cargo/registry/*", "<frozen *",
    "library/core/src/*.rs", "library/alloc/src/*.rs", "library/std/src/*.rs", "umprof.py", "*/umprof.py", NULL};
/* Python's standard library and installed packages, as source files or as binaries. */
static const char *const python_paths[] = {
    "*/site-packages/*", "*/dist-packages/*", "*/lib/python3*/*", "*/lib64/python3*/*", NULL};
static const char *const library_modules[] = {
    /* language runtimes */
    "libc.so*", "libc-[0-9]*", "ld-linux*", "libm.so*", "libpthread*", "libstdc++*", "libgcc_s*",
    "libgfortran*", "libgomp[.-]*", "libomp.so*", "libomptarget*", "libnv[cf].so*", "libnvomp*",
    "libacccuda*", "libaccdev*", "libacchost*",
    "libcudafor*", "libffi[.-]*", "lib[at]san.so*", "libpython*", "python", "python[23]",
    "python[23].[0-9]*", "libstd-*",
    /* allocators and tools */
    "*kokkoscore*", "*kokkoscontainers*", "libumpire*", "librmm*", "libamrex*", "libjemalloc*", "libtcmalloc*",
    "libumprof*", "libnvToolsExt*",
    /* communication */
    "libnccl*",
    /* mathematics */
    "libcublas*", "libcusparse*", "libcusolver*", "libcufft*", "libcurand*", "libblas[._]*",
    "liblapack[._]*", "libopenblas*", "libmkl_*", "libnvpl_*", NULL};
/* clang-format on */

static bool matches_any(const char *text, const char *const *patterns) {
    for (; *patterns; patterns++) {
        const bool may_match = !isalnum((unsigned char)**patterns) || **patterns == *text;
        if (may_match && fnmatch(*patterns, text, 0) == 0)
            return true;
    }
    return false;
}

bool is_mpi_frame(const char *function, const char *module) {
    return matches_any(or_empty(function), mpi_functions) ||
           matches_any(file_name_of(or_empty(module)), mpi_modules);
}

bool is_openmp_runtime(const char *module) {
    return matches_any(file_name_of(or_empty(module)), openmp_modules);
}

bool is_installed_python(const char *path) {
    return path && matches_any(path, python_paths);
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
             matches_any(module_name, library_modules) || is_mpi_frame(name, module_name) ||
             is_installed_python(file) || is_installed_python(module))
        role = FRAME_LIBRARY;
    buffer_finish(&bare);
    return role;
}

bool frame_matches(const char *const *globs, const char *function, const char *file,
                   const char *module) {
    if (!globs)
        return false;
    struct buffer bare = {0};
    buffer_add_bare_name(&bare, or_empty(function));
    const char *const texts[] = {function, bare.data,
                                 file,     file_name_of(or_empty(file)),
                                 module,   file_name_of(or_empty(module))};
    bool is_matched = false;
    for (size_t i = 0; i < sizeof texts / sizeof *texts && !is_matched; i++)
        is_matched = texts[i] && *texts[i] && matches_any(texts[i], globs);
    buffer_finish(&bare);
    return is_matched;
}

bool is_allocate_method(const char *function) {
    struct buffer bare = {0};
    buffer_add_bare_name(&bare, or_empty(function));
    const bool is_method = has_suffix(buffer_string(&bare), "::allocate") ||
                           strcmp(buffer_string(&bare), "allocate") == 0;
    buffer_finish(&bare);
    return is_method;
}

/* A stub is named for its kernel: "_Z3addiPf" or "_ZN2ns3addEiPf" as if mangled, or "add<...>". */
static const char *kernel_in_stub(const char *name, size_t *length) {
    if (!has_prefix(name, "_Z")) {
        *length = strcspn(name, "<(");
        return name;
    }
    const bool is_nested = name[2] == 'N';
    const char *next = name + 2 + strspn(name + 2, "NL");
    for (*length = 0; isdigit((unsigned char)*next) && (is_nested || *length == 0);) {
        char *word;
        const size_t size = strtoul(next, &word, 10);
        *length = strnlen(word, size);
        name = word;
        next = word + *length;
    }
    return name;
}

bool is_kernel_wrapper(const char *caller, const char *stub) {
    static const char mark[] = "__device_stub_";
    const char *const marked = caller && stub ? strstr(stub, mark) : NULL;
    if (!marked)
        return false;
    size_t length;
    const char *const kernel = kernel_in_stub(marked + strlen(mark), &length);
    struct buffer bare = {0};
    buffer_add_bare_name(&bare, caller);
    const char *const scope_end = strrchr(buffer_string(&bare), ':');
    const char *const name = scope_end ? scope_end + 1 : buffer_string(&bare);
    const bool is_wrapper = strlen(name) == length && memcmp(name, kernel, length) == 0;
    buffer_finish(&bare);
    return is_wrapper;
}
