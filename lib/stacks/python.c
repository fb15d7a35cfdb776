#include "lib/stacks/python.h"

#include "lib/stacks/exports.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { RELEASE_CANDIDATE = 0xc }; /* layouts are frozen from then on */

/* Interpreters are remembered, since each scan of the binaries meets them again. */
static struct known_python {
    struct um_python python;
    const void *symbols;
    struct known_python *next;
} * _Atomic newest;

/* The version as in PY_VERSION_HEX, or 0 before 3.10. Python 3.10 has no Py_Version, but is the
 * first to export Py_NewRef. */
static size_t version_of(const struct um_exports *exports) {
    const void *const version = um_exports_find(exports, "Py_Version");
    if (version)
        return um_python_size(version, 0);
    return um_exports_find(exports, "Py_NewRef") ? 0x030a00f0 : 0;
}

/* Describes a build whose layout may differ from the usual one for its version. NULL for a usual
 * build. */
static const char *oddity_of(const struct um_exports *exports, size_t version) {
    if (um_exports_find(exports, "_Py_DecRefShared"))
        return "a free-threaded build";
    if (um_exports_find(exports, "_Py_NegativeRefcount"))
        return "a debug build";
    return (version >> 4 & 0xf) < RELEASE_CANDIDATE ? "a preview" : NULL;
}

static bool find_symbols(struct um_python *python, const struct um_exports *exports,
                         unsigned minor) {
    python->bytes_type = um_exports_find(exports, "PyBytes_Type");
    python->this_thread = um_exports_find(exports, "PyGILState_GetThisThreadState");
    python->is_finalizing =
        um_exports_find(exports, minor >= 13 ? "Py_IsFinalizing" : "_Py_IsFinalizing");
    python->main_interpreter = um_exports_find(exports, "PyInterpreterState_Main");
    python->first_thread = um_exports_find(exports, "PyInterpreterState_ThreadHead");
    python->next_thread = um_exports_find(exports, "PyThreadState_Next");
    python->line_at = um_exports_find(exports, "PyCode_Addr2Line");
    python->span_at = um_exports_find(exports, "PyCode_Addr2Location");
    return python->bytes_type && python->this_thread && python->is_finalizing &&
           python->main_interpreter && python->first_thread && python->next_thread &&
           python->line_at && (python->span_at || minor == 10);
}

static bool has_layout(const struct um_exports *exports, const struct um_python_layout *layout) {
    const void *const code_type = um_exports_find(exports, "PyCode_Type");
    return code_type && um_python_size(code_type, UM_PYTHON_TYPE_BASIC_SIZE) == layout->code_size;
}

static struct um_python examine_cpython(const struct um_exports *exports) {
    const size_t version = version_of(exports);
    if (version == 0)
        return (struct um_python){.description = "a CPython older than 3.10"};
    const unsigned major = version >> 24 & 0xff, minor = version >> 16 & 0xff;
    const struct um_python_layout *const layout = major == 3 ? um_python_layout_of(minor) : NULL;
    const char *oddity = oddity_of(exports, version);
    struct um_python python = {0};
    if (layout && !oddity &&
        !(has_layout(exports, layout) && find_symbols(&python, exports, minor)))
        oddity = "a modified build";
    python.layout = oddity ? NULL : layout;
    snprintf(python.description, sizeof python.description, "%s%sCPython %u.%u",
             oddity ? oddity : "", oddity ? " of " : "", major, minor);
    return python;
}

static const struct um_python *remember(const struct um_python *python, const void *symbols) {
    for (const struct known_python *known = newest; known; known = known->next) {
        if (known->symbols == symbols && known->python.this_thread == python->this_thread &&
            strcmp(known->python.description, python->description) == 0)
            return &known->python;
    }
    struct known_python *const known = malloc(sizeof *known);
    if (!known)
        return NULL;
    *known = (struct known_python){*python, symbols, newest};
    while (!atomic_compare_exchange_weak(&newest, &known->next, known))
        continue;
    return &known->python;
}

const struct um_python *um_python_in(const struct dl_phdr_info *binary) {
    const struct um_exports exports = um_exports_of(binary);
    if (um_exports_find(&exports, "PyPy_IsInitialized"))
        return remember(&(struct um_python){.description = "PyPy"}, exports.symbols);
    if (!um_exports_find(&exports, "PyEval_EvalCode"))
        return NULL;
    const struct um_python python = examine_cpython(&exports);
    return remember(&python, exports.symbols);
}
