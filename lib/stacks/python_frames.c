#include "lib/stacks/python_frames.h"

#include <stdatomic.h>
#include <stdbool.h>

struct cursor {
    const char *frame;
    const char *cframe;
};

/* Whether this thread's state still exists. A thread that finalises Python frees the states of all
 * others, and is then alone in the list. It does not free their frames, so whatever was read before
 * this returns true is still valid. */
static bool is_alive(const struct um_python *python, void *thread) {
    atomic_thread_fence(memory_order_acquire);
    if (!python->is_finalizing())
        return true;
    void *const interpreter = python->main_interpreter();
    return interpreter && python->first_thread(interpreter) == thread &&
           !python->next_thread(thread) && python->first_thread(interpreter) == thread;
}

static struct cursor innermost(const struct um_python *python) {
    const struct um_python_layout *const layout = python->layout;
    void *const thread = python->this_thread();
    if (!thread || !is_alive(python, thread))
        return (struct cursor){0};
    struct cursor cursor = {0};
    if (layout->thread_cframe)
        cursor.cframe = um_python_pointer(thread, layout->thread_cframe);
    if (layout->thread_frame) {
        cursor.frame = um_python_pointer(thread, layout->thread_frame);
    } else if (is_alive(python, thread) && cursor.cframe) {
        cursor.frame = um_python_pointer(cursor.cframe, layout->cframe_frame);
    }
    return is_alive(python, thread) ? cursor : (struct cursor){0};
}

/* If this is the outermost Python frame of one call of the interpreter's loop, returns an address
 * in that call's native frame. Otherwise 0. */
static uintptr_t take_anchor(const struct um_python_layout *layout, struct cursor *cursor) {
    if (layout->minor >= 12) {
        const uint8_t owner = um_python_byte(cursor->frame, layout->frame_owner);
        return owner >= UM_PYTHON_OWNED_BY_C ? (uintptr_t)cursor->frame : 0;
    }
    const char *const cframe = cursor->cframe;
    if (!cframe ||
        (layout->frame_is_entry && !um_python_byte(cursor->frame, layout->frame_is_entry)))
        return 0;
    cursor->cframe = um_python_pointer(cframe, layout->cframe_caller);
    return cursor->cframe ? (uintptr_t)cframe : 0; /* the root cframe is not on the stack */
}

/* False for the internal or unstarted frames that Python's tracebacks also leave out. */
static bool read_frame(const struct um_python_layout *layout, const char *frame,
                       struct um_python_frame *result) {
    const uint8_t owner = layout->frame_owner ? um_python_byte(frame, layout->frame_owner) : 0;
    if (owner >= UM_PYTHON_OWNED_BY_C)
        return false;
    const char *const code = (const char *)(um_python_size(frame, layout->frame_code) &
                                            ~(size_t)UM_PYTHON_REFERENCE_TAGS);
    if (!code || um_python_size(um_python_pointer(code, UM_PYTHON_OBJECT_TYPE),
                                UM_PYTHON_TYPE_BASIC_SIZE) != layout->code_size)
        return false;
    *result = (struct um_python_frame){.code = code, .anchor = UINTPTR_MAX};
    if (layout->minor == 10) {
        result->offset =
            um_python_int(frame, layout->frame_instruction) * UM_PYTHON_INSTRUCTION_SIZE;
        return true;
    }
    result->offset =
        (int32_t)(um_python_pointer(frame, layout->frame_instruction) - (code + layout->code_size));
    return owner == UM_PYTHON_OWNED_BY_GENERATOR ||
           result->offset >=
               um_python_int(code, layout->code_first_traceable) * UM_PYTHON_INSTRUCTION_SIZE;
}

size_t um_python_frames(const struct um_python *python, struct um_python_frame *frames,
                        size_t capacity) {
    const struct um_python_layout *const layout = python->layout;
    size_t count = 0, anchored = 0;
    for (struct cursor cursor = innermost(python); cursor.frame && anchored < capacity;
         cursor.frame = um_python_pointer(cursor.frame, layout->frame_caller)) {
        if (count < capacity && read_frame(layout, cursor.frame, &frames[count]))
            count++;
        const uintptr_t anchor = take_anchor(layout, &cursor);
        while (anchor && anchored < count)
            frames[anchored++].anchor = anchor;
    }
    return count;
}
