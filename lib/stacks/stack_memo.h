/* Recognises a stack that this thread has had before, without unwinding it: from the same stack
 * pointer, the same return addresses and frame pointers lie in the same slots. */
#ifndef UM_STACKS_STACK_MEMO_H
#define UM_STACKS_STACK_MEMO_H

#include "lib/stacks/unwind.h"

#include <stdbool.h>

struct um_stack_memo;

struct um_native_stack {
    uint32_t id;
    const struct um_python *python; /* the interpreter in which one of its frames lies, or NULL */
};

struct um_walked_stack {
    const void *base; /* the frame that asks; slots below it are ignored */
    const uint64_t *pcs;
    const struct um_slots *slots;
    size_t count;
    uint32_t id;
    const struct um_python *python;
    bool may_unload;       /* whether it has code that can be unloaded */
    uint64_t unload_count; /* if so, it is valid until this count changes */
};

/* The new memo is in the same state as after a failed find from `base`. */
struct um_stack_memo *um_stack_memo_create(const void *base);
void um_stack_memo_destroy(struct um_stack_memo *memo);

/* The current stack, or an id of 0. */
struct um_native_stack um_stack_memo_find(struct um_stack_memo *memo, const void *base);

/* After a failed find: whether the same search has failed before, so that learning would pay. */
bool um_stack_memo_is_repeat(struct um_stack_memo *memo);

/* After a failed find: remembers the current stack, if all its slots are known. */
void um_stack_memo_learn(struct um_stack_memo *memo, const struct um_walked_stack *stack);

#endif
