/* Where each version of CPython keeps what we read, in bytes, on 64-bit little-endian Linux.
 * tests/real/python_layout.c checks all of it against the real headers. */
#ifndef UM_STACKS_PYTHON_LAYOUT_H
#define UM_STACKS_PYTHON_LAYOUT_H

#include <stdint.h>

enum { UM_PYTHON_OLDEST = 10, UM_PYTHON_NEWEST = 14 };

/* The same in all of them. */
enum {
    UM_PYTHON_OBJECT_TYPE = 8,
    UM_PYTHON_OBJECT_LENGTH = 16, /* of bytes and of str */
    UM_PYTHON_OBJECT_HASH = 24,   /* likewise */
    UM_PYTHON_TYPE_BASIC_SIZE = 32,
    UM_PYTHON_TYPE_HASH = 120,
    UM_PYTHON_STR_STATE = 32,
    UM_PYTHON_STR_WIDTH_SHIFT = 2,
    UM_PYTHON_STR_WIDTH_MASK = 7,
    UM_PYTHON_STR_IS_COMPACT = 1 << 5,
    UM_PYTHON_STR_IS_ASCII = 1 << 6,
    UM_PYTHON_INSTRUCTION_SIZE = 2,
    UM_PYTHON_OWNED_BY_GENERATOR = 1,
    UM_PYTHON_OWNED_BY_C = 3, /* or more: an entry frame, which lies on the C stack */
    UM_PYTHON_REFERENCE_TAGS = 3,
};

/* A "cframe" is what each call of the interpreter's loop kept on the C stack until 3.12. */
struct um_python_layout {
    uint8_t minor;
    uint16_t thread_frame;  /* 3.10, and from 3.13 */
    uint16_t thread_cframe; /* until 3.12 */
    uint16_t cframe_caller; /* until 3.11 */
    uint16_t cframe_frame;  /* 3.11 and 3.12 */
    uint16_t frame_caller, frame_code;
    uint16_t frame_instruction; /* an index in 3.10, then a pointer */
    uint16_t frame_owner;       /* from 3.11 */
    uint16_t frame_is_entry;    /* 3.11 */
    uint16_t code_file, code_name, code_first_line, code_line_table;
    uint16_t code_first_traceable;     /* from 3.11 */
    uint16_t code_size;                /* from 3.11, its instructions start there */
    uint16_t ascii_size, compact_size; /* the headers of a str */
};

/* For CPython 3.minor, or NULL. */
const struct um_python_layout *um_python_layout_of(unsigned minor);

#endif
