#include "lib/stacks/stacks.h"

#include "lib/record/meta.h"
#include "lib/stacks/frames.h"
#include "lib/stacks/modules.h"
#include "lib/stacks/python_stacks.h"
#include "lib/stacks/stack_memo.h"
#include "lib/stacks/unwind.h"

static void identify(struct um_walked_stack *stack, bool is_first_exact) {
    static struct um_limit_note note;
    if (stack->count == UM_STACK_MAX)
        um_note_limit(
            &note,
            "A stack reached the limit of 256 frames, so its outermost callers are missing.");
    for (size_t i = stack->count; i-- > 0;) {
        const bool is_exact = is_first_exact && i == 0;
        const uint64_t pc = um_strip_pc(stack->pcs[i]);
        const struct um_module_info module = um_module_at(is_exact ? pc : pc - 1);
        if (module.is_collector)
            continue;
        stack->may_unload |= module.may_unload;
        stack->python = module.python ? module.python : stack->python;
        stack->id = um_native_frame_id(stack->id, pc, module.id, is_exact);
        if (stack->id == 0)
            return;
    }
}

uint32_t um_stack_id(const uint64_t *pcs, size_t count, bool is_first_exact) {
    um_modules_refresh();
    struct um_walked_stack stack = {.pcs = pcs,
                                    .count = count < UM_STACK_MAX ? count : UM_STACK_MAX};
    identify(&stack, is_first_exact);
    return stack.id;
}

/* A new stack is only unwound. If it comes again, a slower walk also finds its slots, so that the
 * memo can learn it. */
__attribute__((noinline)) static struct um_native_stack walk(struct um_thread *thread,
                                                             const void *base) {
    struct um_shield shield;
    um_shield_raise(&shield);
    if (!thread->stack_memo) {
        thread->destroy_stack_memo = um_stack_memo_destroy;
        thread->stack_memo = um_stack_memo_create(base);
    }
    struct um_stack_memo *const memo = thread->stack_memo;
    uint64_t pcs[UM_STACK_MAX];
    struct um_slots slots[UM_STACK_MAX];
    struct um_walked_stack stack = {
        .base = base, .pcs = pcs, .slots = slots, .unload_count = um_modules_unload_count()};
    um_modules_refresh();
    const bool should_learn = memo && um_stack_memo_is_repeat(memo);
    stack.count = should_learn ? um_unwind_with_slots(pcs, slots, UM_STACK_MAX)
                               : um_unwind(pcs, UM_STACK_MAX);
    identify(&stack, false);
    if (should_learn)
        um_stack_memo_learn(memo, &stack);
    um_shield_lower(&shield);
    return (struct um_native_stack){stack.id, stack.python};
}

__attribute__((noinline)) uint32_t um_stack_here(struct um_thread *thread) {
    const void *const base = __builtin_frame_address(0);
    struct um_native_stack native = {0};
    if (thread->stack_memo)
        native = um_stack_memo_find(thread->stack_memo, base);
    if (native.id == 0)
        native = walk(thread, base);
    uint32_t id = native.python ? um_python_stack(thread, native.python, native.id) : native.id;
    __asm__ volatile("" : "+r"(id)); /* no tail call: the walk must find this frame */
    return id;
}

void um_stacks_forget(void) {
    um_frames_forget();
    um_python_stacks_forget();
    um_modules_forget();
}
