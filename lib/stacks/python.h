/* Recognises a Python interpreter among the loaded binaries. */
#ifndef UM_STACKS_PYTHON_H
#define UM_STACKS_PYTHON_H

#include "lib/stacks/python_layout.h"

#include <link.h>
#include <string.h>

/* Use it only while one of its frames is on the stack, which keeps it loaded. Its functions here
 * take no lock, allocate nothing and need no GIL. */
struct um_python {
    const struct um_python_layout *layout; /* NULL if we cannot read its frames */
    char description[48];                  /* what it is, if layout is NULL */
    const void *bytes_type;
    void *(*this_thread)(void);
    int (*is_finalizing)(void);
    void *(*main_interpreter)(void);
    void *(*first_thread)(void *interpreter);
    void *(*next_thread)(void *thread);
    int (*line_at)(const void *code, int offset);
    int (*span_at)(const void *code, int offset, int *line, int *column, int *end_line,
                   int *end_column); /* from 3.11 */
};

/* NULL for any other binary. Call it inside dl_iterate_phdr. The result is never freed. */
const struct um_python *um_python_in(const struct dl_phdr_info *binary);

#define UM_PYTHON_DEFINE_READER(type, name)                                  \
    static inline type um_python_##name(const void *object, size_t offset) { \
        type value;                                                          \
        memcpy(&value, (const char *)object + offset, sizeof value);         \
        return value;                                                        \
    }
UM_PYTHON_DEFINE_READER(const char *, pointer)
UM_PYTHON_DEFINE_READER(size_t, size)
UM_PYTHON_DEFINE_READER(int32_t, int)
UM_PYTHON_DEFINE_READER(uint8_t, byte)

#endif
