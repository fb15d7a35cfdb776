/* Whose code a frame is: the user wants their own line, not CUDA's or an allocator's. */
#ifndef UM_SYMBOLS_FRAME_ROLE_H
#define UM_SYMBOLS_FRAME_ROLE_H

#include <stdbool.h>

enum frame_role { FRAME_USER, FRAME_LIBRARY, FRAME_CUDA };

/* Any argument may be NULL. */
enum frame_role frame_role_of(const char *function, const char *file, const char *module);

/* Whether one of the globs, which end with NULL, matches the function with or without its
 * parameters, or the file or binary with or without its folders. Any argument may be NULL. */
bool frame_matches(const char *const *globs, const char *function, const char *file,
                   const char *module);

/* Whether the code is MPI's or a transport's under it. Either argument may be NULL. */
bool is_mpi_frame(const char *function, const char *module);

/* Takes NULL. */
bool is_openmp_runtime(const char *module);

/* Whether a file or binary is in Python's standard library or an installed package; takes NULL. */
bool is_installed_python(const char *path);

/* Such a method is an allocator's where a library calls it, and else may be the user's own. */
bool is_allocate_method(const char *function);

/* Whether `caller` is the host function that nvcc makes for the kernel that `stub` launches. */
bool is_kernel_wrapper(const char *caller, const char *stub);

#endif
