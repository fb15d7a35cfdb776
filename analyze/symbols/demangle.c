#include "analyze/symbols/demangle.h"

#include "analyze/base/buffer.h"
#include "analyze/base/memory.h"
#include "analyze/base/strings.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

/* The demangler's stack use follows the input's length, and its output can grow exponentially. */
enum { MANGLED_MAX = 16 << 10, DEMANGLED_MAX = 64 << 10 };

struct output {
    struct buffer text;
    jmp_buf too_long;
};

static void collect(const char *part, size_t length, void *context) {
    struct output *const output = context;
    buffer_append(&output->text, part, length);
    if (output->text.size > DEMANGLED_MAX)
        longjmp(output->too_long, 1);
}

static bool demangle_into(const char *name, struct output *output) {
    if (setjmp(output->too_long))
        return true;
    /* Rust's older names are valid C++ ones too, but for their hash and their escapes. */
    if (rust_demangle_callback(name, DMGL_NO_OPTS, collect, output))
        return true;
    buffer_truncate(&output->text, 0);
    return cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
                                      collect, output);
}

static char *demangle_mangled(const char *name) {
    struct output output = {0};
    if (strlen(name) <= MANGLED_MAX && demangle_into(name, &output))
        return buffer_release(&output.text);
    buffer_finish(&output.text);
    return NULL;
}

char *demangle(const char *name) {
    char *const result =
        has_prefix(name, "_Z") || has_prefix(name, "_R") ? demangle_mangled(name) : NULL;
    return result ? result : copy_string(name);
}
