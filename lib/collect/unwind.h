/* Walks the calling thread's stack, with libunwind where that is safe and else with libgcc's. */
#ifndef UM_COLLECT_UNWIND_H
#define UM_COLLECT_UNWIND_H

#include <stddef.h>
#include <stdint.h>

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

/* Also stores where on the stack each one lies, or NULL where that is not known. Slower. */
size_t um_unwind_with_slots(uint64_t *pcs, const uint64_t **slots, size_t capacity);

/* Loads libunwind. Until then, and after um_unwind_distrust_libunwind, libgcc's is used. */
void um_unwind_init(void);
void um_unwind_distrust_libunwind(void);

#endif
