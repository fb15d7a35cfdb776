#include "lib/stacks/python_stacks.h"

#include "lib/base/hash.h"
#include "lib/base/table.h"
#include "lib/stacks/frames.h"
#include "lib/stacks/modules.h"
#include "lib/stacks/python_code.h"
#include "lib/stacks/unwind.h"

#include <stdlib.h>

enum { KNOWN_STACKS_MAX = (1 << 14) - 1 };

struct known_stack {
    uint64_t key;
    uint32_t id;
};

struct um_python_memo {
    struct um_table stacks;
    struct um_python_frame frames[UM_STACK_MAX]; /* here, as the host's stack may be small */
};

static atomic_bool has_noted;

static void note_unknown(const struct um_python *python) {
    if (!has_noted && !atomic_exchange(&has_noted, true))
        um_note(UM_NOTE_UNKNOWN_PYTHON,
                "Stacks have no Python lines, as the interpreter is %s. Use a standard build of "
                "CPython 3.%d to 3.%d, or name allocations and regions with NVTX.",
                python->description, UM_PYTHON_OLDEST, UM_PYTHON_NEWEST);
}

static void destroy_memo(struct um_python_memo *memo) {
    um_table_finish(&memo->stacks);
    free(memo);
}

static struct um_python_memo *create_memo(struct um_thread *thread) {
    struct um_shield shield;
    um_shield_raise(&shield);
    struct um_python_memo *const memo = malloc(sizeof *memo);
    if (memo) {
        memo->stacks = (struct um_table){.entry_size = sizeof(struct known_stack)};
        thread->destroy_python_memo = destroy_memo;
        thread->python_memo = memo;
    }
    um_shield_lower(&shield);
    return memo;
}

static uint64_t key_of(const struct um_python_memo *memo, const struct um_python *python,
                       size_t count, uint32_t native) {
    uint64_t key = um_hash_add(0, native), identity = 0;
    for (size_t i = 0; i < count; i++) {
        const struct um_python_frame *const frame = &memo->frames[i];
        if (i == 0 || frame->code != frame[-1].code)
            identity = um_python_code_identity(python, frame->code);
        const bool is_next_loop = i > 0 && frame->anchor != frame[-1].anchor;
        key = um_hash_add(key, identity + 2 * (uint64_t)frame->offset + is_next_loop);
    }
    return key;
}

/* Merges the Python frames into the native stack by stack address. Symbols would not do, since
 * optimised builds scatter the interpreter's loop over code that has none. The interpreter's native
 * frames are dropped: they tell the user nothing, and change as it specialises a call, which would
 * split that call's row. */
static uint32_t weave(const struct um_python *python, const struct um_python_frame *frames,
                      size_t count) {
    uint64_t pcs[UM_STACK_MAX];
    uintptr_t stack_pointers[UM_STACK_MAX];
    uint32_t id = 0;
    for (size_t i = um_unwind_with_stack_pointers(pcs, stack_pointers, UM_STACK_MAX); i-- > 0;) {
        while (count > 0 && frames[count - 1].anchor >= stack_pointers[i]) {
            id = um_source_frame_id(id, um_python_frame_record(python, &frames[--count]));
            if (id == 0)
                return 0;
        }
        const struct um_module_info module = um_module_at(pcs[i] - 1);
        if (module.is_collector || module.is_only_python)
            continue;
        id = um_native_frame_id(id, pcs[i], module.id, false);
        if (id == 0)
            return 0;
    }
    return id;
}

__attribute__((noinline)) static uint32_t
learn(struct um_python_memo *memo, const struct um_python *python, size_t count, uint64_t key) {
    struct um_shield shield;
    um_shield_raise(&shield);
    const uint32_t id = weave(python, memo->frames, count);
    if (memo->stacks.count >= KNOWN_STACKS_MAX)
        um_table_finish(&memo->stacks);
    struct known_stack *const known = id ? um_table_put(&memo->stacks, key) : NULL;
    if (known)
        known->id = id;
    um_shield_lower(&shield);
    return id;
}

uint32_t um_python_stack(struct um_thread *thread, const struct um_python *python,
                         uint32_t native) {
    if (!python->layout) {
        note_unknown(python);
        return native;
    }
    struct um_python_memo *const memo =
        thread->python_memo ? thread->python_memo : create_memo(thread);
    const size_t count = memo && native ? um_python_frames(python, memo->frames, UM_STACK_MAX) : 0;
    if (count == 0)
        return native;
    const uint64_t key = key_of(memo, python, count, native);
    const struct known_stack *const known = um_table_find(&memo->stacks, key);
    return known ? known->id : learn(memo, python, count, key);
}

void um_python_stacks_forget(void) {
    has_noted = false;
}
