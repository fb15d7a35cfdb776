#include "lib/stacks/interruption.h"

#include <stdlib.h>
#include <unwind.h>

/* glibc's own allocator, to which a replacement malloc may have jumped. */
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void __libc_free(void *);

static _Unwind_Reason_Code look_at_frame(struct _Unwind_Context *frame, void *is_found) {
    const void *const functions[] = {malloc,         calloc,        realloc,       free,
                                     posix_memalign, aligned_alloc, __libc_malloc, __libc_calloc,
                                     __libc_realloc, __libc_free};
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        *(bool *)is_found |= (const void *)_Unwind_GetRegionStart(frame) == functions[i];
    return _URC_NO_REASON;
}

bool um_is_interrupting_allocator(void) {
    bool is_found = false;
    _Unwind_Backtrace(look_at_frame, &is_found);
    return is_found;
}
