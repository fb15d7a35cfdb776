/* Built against one CPython's own headers. Prints each difference from the collector's table. */
#if __has_include(<Python.h>)
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "lib/stacks/python_layout.h"

#include <stddef.h>

static void expect(const char *name, size_t ours, size_t theirs) {
    if (ours != theirs)
        printf("%s is %zu, not %zu\n", name, theirs, ours);
}
#define EXPECT(ours, theirs) expect(#ours, ours, theirs)
#define EXPECT_AT(ours, type, member) expect(#ours, ours, offsetof(type, member))

static uint8_t state_of(PyASCIIObject str) {
    return ((const uint8_t *)&str)[UM_PYTHON_STR_STATE];
}

static void check_objects(const struct um_python_layout *layout) {
    EXPECT_AT(UM_PYTHON_OBJECT_TYPE, PyObject, ob_type);
    EXPECT_AT(UM_PYTHON_OBJECT_LENGTH, PyVarObject, ob_size);
    EXPECT_AT(UM_PYTHON_OBJECT_LENGTH, PyASCIIObject, length);
    EXPECT_AT(UM_PYTHON_TYPE_BASIC_SIZE, PyTypeObject, tp_basicsize);
    EXPECT_AT(UM_PYTHON_TYPE_HASH, PyTypeObject, tp_hash);
    EXPECT_AT(UM_PYTHON_OBJECT_HASH, PyBytesObject, ob_shash);
    EXPECT_AT(UM_PYTHON_OBJECT_HASH, PyASCIIObject, hash);
    EXPECT(UM_PYTHON_STR_WIDTH_MASK << UM_PYTHON_STR_WIDTH_SHIFT,
           state_of((PyASCIIObject){.state.kind = 7}));
    EXPECT(UM_PYTHON_STR_IS_COMPACT, state_of((PyASCIIObject){.state.compact = 1}));
    EXPECT(UM_PYTHON_STR_IS_ASCII, state_of((PyASCIIObject){.state.ascii = 1}));
    EXPECT(layout->ascii_size, sizeof(PyASCIIObject));
    EXPECT(layout->compact_size, sizeof(PyCompactUnicodeObject));
    EXPECT_AT(layout->compact_size, PyUnicodeObject, data);
}

static void check_code(const struct um_python_layout *layout) {
    EXPECT(UM_PYTHON_INSTRUCTION_SIZE, sizeof(_Py_CODEUNIT));
    EXPECT_AT(layout->code_file, PyCodeObject, co_filename);
    EXPECT_AT(layout->code_first_line, PyCodeObject, co_firstlineno);
    EXPECT_AT(layout->code_line_table, PyCodeObject, co_linetable);
#if PY_MINOR_VERSION == 10
    EXPECT_AT(layout->code_name, PyCodeObject, co_name);
    EXPECT(layout->code_size, sizeof(PyCodeObject));
#else
    EXPECT_AT(layout->code_name, PyCodeObject, co_qualname);
    EXPECT_AT(layout->code_first_traceable, PyCodeObject, _co_firsttraceable);
    EXPECT_AT(layout->code_size, PyCodeObject, co_code_adaptive);
#endif
}

static void check_thread(const struct um_python_layout *layout) {
#if PY_MINOR_VERSION == 10
    EXPECT_AT(layout->thread_frame, PyThreadState, frame);
    EXPECT_AT(layout->cframe_caller, CFrame, previous);
#elif PY_MINOR_VERSION <= 12
    EXPECT_AT(layout->cframe_frame, _PyCFrame, current_frame);
#else
    EXPECT_AT(layout->thread_frame, PyThreadState, current_frame);
#endif
#if PY_MINOR_VERSION == 11
    EXPECT_AT(layout->cframe_caller, _PyCFrame, previous);
#endif
#if PY_MINOR_VERSION <= 12
    EXPECT_AT(layout->thread_cframe, PyThreadState, cframe);
#endif
}

static void check_frame(const struct um_python_layout *layout) {
#if PY_MINOR_VERSION == 10
    EXPECT_AT(layout->frame_caller, PyFrameObject, f_back);
    EXPECT_AT(layout->frame_code, PyFrameObject, f_code);
    EXPECT_AT(layout->frame_instruction, PyFrameObject, f_lasti);
#else
    EXPECT_AT(layout->frame_caller, _PyInterpreterFrame, previous);
    EXPECT_AT(layout->frame_owner, _PyInterpreterFrame, owner);
    EXPECT(UM_PYTHON_OWNED_BY_GENERATOR, FRAME_OWNED_BY_GENERATOR);
    EXPECT(UM_PYTHON_OWNED_BY_C, FRAME_OWNED_BY_FRAME_OBJECT + 1);
#endif
#if PY_MINOR_VERSION == 11
    EXPECT_AT(layout->frame_is_entry, _PyInterpreterFrame, is_entry);
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
    EXPECT_AT(layout->frame_code, _PyInterpreterFrame, f_code);
    EXPECT_AT(layout->frame_instruction, _PyInterpreterFrame, prev_instr);
#elif PY_MINOR_VERSION >= 13
    EXPECT_AT(layout->frame_code, _PyInterpreterFrame, f_executable);
    EXPECT_AT(layout->frame_instruction, _PyInterpreterFrame, instr_ptr);
#endif
#if PY_MINOR_VERSION >= 14
    EXPECT(UM_PYTHON_REFERENCE_TAGS, UM_PYTHON_REFERENCE_TAGS | Py_TAG_BITS);
#endif
}

int main(void) {
    const struct um_python_layout *const layout = um_python_layout_of(PY_MINOR_VERSION);
    EXPECT(layout->minor, PY_MINOR_VERSION);
    check_objects(layout);
    check_code(layout);
    check_thread(layout);
    check_frame(layout);
    printf("checked 3.%d\n", PY_MINOR_VERSION);
}
#endif
