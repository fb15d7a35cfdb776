#include "analyze/model/language.h"

#include "analyze/base/strings.h"
#include "analyze/model/site.h"

#include <fnmatch.h>

struct sign {
    const char *glob;
    enum language language;
};

/* clang-format off */
static const struct sign file_signs[] = {
    {"*.c", LANGUAGE_C}, {"*.cu", LANGUAGE_CXX}, {"*.cuh", LANGUAGE_CXX}, {"*.C", LANGUAGE_CXX},
    {"*.cc", LANGUAGE_CXX}, {"*.[ch]pp", LANGUAGE_CXX}, {"*.[ch]xx", LANGUAGE_CXX},
    {"*.hh", LANGUAGE_CXX}, {"*.[fF]", LANGUAGE_FORTRAN}, {"*.[fF][0-9][0-9]", LANGUAGE_FORTRAN},
    {"*.cuf", LANGUAGE_FORTRAN}, {"*.CUF", LANGUAGE_FORTRAN}, {"*.for", LANGUAGE_FORTRAN},
    {"*.rs", LANGUAGE_RUST}, {"*.py", LANGUAGE_PYTHON}, {NULL}};
/* A frame in one of these runtimes shows the language of the program that uses it. */
static const struct sign runtime_signs[] = {
    {"libnvf.so*", LANGUAGE_FORTRAN}, {"libgfortran*", LANGUAGE_FORTRAN},
    {"libcudafor*", LANGUAGE_FORTRAN}, {"libflang*", LANGUAGE_FORTRAN},
    {"libpython*", LANGUAGE_PYTHON}, {"python", LANGUAGE_PYTHON}, {"python[0-9]*", LANGUAGE_PYTHON},
     {NULL}};
static const struct sign function_signs[] = {
    {"MAIN_", LANGUAGE_FORTRAN}, {"MAIN__", LANGUAGE_FORTRAN}, {"__*_MOD_*", LANGUAGE_FORTRAN},
    {"cupy_*", LANGUAGE_PYTHON}, {"cudapy::*", LANGUAGE_PYTHON}, {NULL}};
/* clang-format on */

static enum language shown_by_name(const struct sign *signs, const char *name) {
    while (signs->glob && fnmatch(signs->glob, file_name_of(name), 0) != 0)
        signs++;
    return signs->language;
}

static enum language shown_by(const struct sign *signs, const struct profile *profile,
                              uint32_t text) {
    return shown_by_name(signs, or_empty(profile_string(profile, text)));
}

bool is_source_file(const char *path) {
    return shown_by_name(file_signs, path) || has_suffix(path, ".h");
}

/* A frame in an interpreter counts as the interpreted language. A file's extension counts only in
 * the user's own code. */
static enum language language_of_frame(const struct profile *profile, uint32_t id) {
    const struct frame *const frame = profile_key(profile, TABLE_FRAMES, id);
    if (is_installed_python(profile_string(profile, frame->module)))
        return LANGUAGE_PYTHON;
    enum language language = shown_by(runtime_signs, profile, frame->module);
    if (!language)
        language = shown_by(function_signs, profile, frame->function);
    if (!language && frame->file && profile_frame_role(profile, id) == FRAME_USER)
        language = shown_by(file_signs, profile, frame->file);
    return language;
}

enum language language_of_stack(const struct profile *profile, uint32_t stack) {
    enum language language = LANGUAGE_UNKNOWN;
    for (uint32_t id = stack; id != 0 && !language; id = stack_caller(profile, id))
        language = language_of_frame(
            profile, ((const struct stack *)profile_key(profile, TABLE_STACKS, id))->frame);
    return language;
}

enum language language_of_run(const struct profile *profile) {
    enum language found = LANGUAGE_UNKNOWN;
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_FRAMES); id++)
        found = MAX(found, language_of_frame(profile, id));
    for (uint32_t id = 1, last = 0; id <= profile_count(profile, TABLE_TRAFFIC); id++) {
        const uint32_t kernel =
            ((const struct traffic_key *)profile_key(profile, TABLE_TRAFFIC, id))->code.kernel;
        if (kernel != 0 && kernel != last)
            found = MAX(found, shown_by(function_signs, profile, last = kernel));
    }
    return found >= LANGUAGE_FORTRAN ? found : LANGUAGE_UNKNOWN;
}
