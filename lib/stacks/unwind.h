/* Walks the calling thread's stack, with libunwind where that is safe and else with libgcc's. */
#ifndef UM_STACKS_UNWIND_H
#define UM_STACKS_UNWIND_H

#include <stddef.h>
#include <stdint.h>

/* Deeper stacks lose their outermost frames. */
enum { UM_STACK_MAX = 256 };

/* Removes aarch64's pointer authentication code. */
static inline uint64_t um_strip_pc(uint64_t pc) {
#ifdef __aarch64__
    register uint64_t link __asm__("x30") = pc;
    __asm__("hint #7" : "+r"(link)); /* xpaclri; does nothing on older processors */
    return link;
#else
    return pc;
#endif
}

/* Stores return addresses, innermost first. Works before the recording starts, too. */
size_t um_unwind(uint64_t *pcs, size_t capacity);

struct um_slots {
    const uint64_t *pc; /* NULL where it is not known */
    /* If the frame that `pc` returns to can vary in size, as with alloca, this is where its frame
     * pointer is saved. The outer slots are right only while that is unchanged. NULL for other
     * frames. */
    const uint64_t *frame_pointer;
};

/* Like um_unwind, but slower, and also stores where on the stack each return address lies. */
size_t um_unwind_with_slots(uint64_t *pcs, struct um_slots *slots, size_t capacity);

/* Like um_unwind, but slower, and also stores the stack pointer of each frame. */
size_t um_unwind_with_stack_pointers(uint64_t *pcs, uintptr_t *stack_pointers, size_t capacity);

/* Loads libunwind. Until then, and after um_unwind_distrust_libunwind, libgcc's is used. */
void um_unwind_init(void);
void um_unwind_distrust_libunwind(void);

#endif
