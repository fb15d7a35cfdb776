/* Lists the calling thread's Python frames without the GIL. Only that thread changes them, and
 * they keep their code objects alive. */
#ifndef UM_STACKS_PYTHON_FRAMES_H
#define UM_STACKS_PYTHON_FRAMES_H

#include "lib/stacks/python.h"

struct um_python_frame {
    const void *code;
    int32_t offset; /* of its instruction, in bytes */
    /* An address in the native frame that runs it. UINTPTR_MAX if there is none. */
    uintptr_t anchor;
};

/* Innermost first. */
size_t um_python_frames(const struct um_python *python, struct um_python_frame *frames,
                        size_t capacity);

#endif
