/* A known stack is a list of words: where on the stack each return address lies, and its value. If
 * all those slots still hold their values, the thread is in the same stack. The first candidate is
 * found by the address of the frame that asks. If a word differs, its position and its value are
 * hashed into the key of the next candidate, so the stacks with one base form a tree. */
#include "lib/stacks/stack_memo.h"

#include "lib/base/hash.h"
#include "lib/base/table.h"
#include "lib/stacks/modules.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Each thread may keep OWN_BYTES. More than that comes out of a budget that all threads share. */
enum { OWN_BYTES = 16 << 10, THREAD_BYTES_MAX = 1 << 20, SHARED_BYTES_MAX = 8 << 20 };
static atomic_size_t shared_bytes;

struct known_stack {
    uint32_t id, count;
    bool may_unload;
    uint64_t unload_count;
    const struct um_python *python;
    struct word {
        const uint64_t *slot;
        uint64_t value;
    } words[];
};

struct entry {
    uint64_t key;
    struct known_stack *stack; /* NULL until this search has failed twice */
};

struct um_stack_memo {
    struct um_table entries;
    size_t bytes;
    uint64_t failed_key;
};

struct um_stack_memo *um_stack_memo_create(const void *base) {
    struct um_stack_memo *const memo = calloc(1, sizeof *memo);
    if (memo)
        *memo = (struct um_stack_memo){{.entry_size = sizeof(struct entry)}, 0, (uint64_t)base};
    return memo;
}

static size_t beyond_own(size_t bytes) {
    return bytes > OWN_BYTES ? bytes - OWN_BYTES : 0;
}

static void set_bytes(struct um_stack_memo *memo, size_t bytes) {
    shared_bytes += beyond_own(bytes) - beyond_own(memo->bytes);
    memo->bytes = bytes;
}

static void clear(struct um_stack_memo *memo) {
    for (struct entry *entry = NULL; (entry = um_table_next(&memo->entries, entry));)
        free(entry->stack);
    um_table_finish(&memo->entries);
    set_bytes(memo, 0);
}

void um_stack_memo_destroy(struct um_stack_memo *memo) {
    if (memo)
        clear(memo);
    free(memo);
}

/* Slots are read from the innermost outwards. So each is read only once the frames inside it have
 * matched, which proves that it is still part of the stack. */
__attribute__((no_sanitize("address", "thread"))) struct um_native_stack
um_stack_memo_find(struct um_stack_memo *memo, const void *base) {
    size_t same = 0; /* words that matched; later candidates share them */
    for (uint64_t key = (uint64_t)base;;) {
        const struct entry *const entry = um_table_find(&memo->entries, key);
        const struct known_stack *const stack = entry ? entry->stack : NULL;
        memo->failed_key = key;
        if (!stack)
            return (struct um_native_stack){0};
#pragma GCC unroll 4
        for (; same < stack->count; same++) {
            if (um_strip_pc(*stack->words[same].slot) != stack->words[same].value)
                break;
        }
        if (same >= stack->count)
            return stack->may_unload && stack->unload_count != um_modules_unload_count()
                       ? (struct um_native_stack){0}
                       : (struct um_native_stack){stack->id, stack->python};
        key = um_hash_add(um_hash_add(key, same), um_strip_pc(*stack->words[same].slot));
    }
}

bool um_stack_memo_is_repeat(struct um_stack_memo *memo) {
    if (um_table_find(&memo->entries, memo->failed_key))
        return true;
    if (memo->bytes >= (shared_bytes < SHARED_BYTES_MAX ? THREAD_BYTES_MAX : OWN_BYTES))
        clear(memo);
    set_bytes(memo,
              memo->bytes + 4 * sizeof(struct entry)); /* the table is a quarter to half full */
    um_table_put(&memo->entries, memo->failed_key);
    return false;
}

__attribute__((no_sanitize("address", "thread"))) static bool
are_slots_right(const struct um_walked_stack *stack, size_t first) {
    const void *below = stack->base;
    for (size_t i = first; i < stack->count; i++) {
        const uint64_t *const slot = stack->slots[i].pc;
        if ((uintptr_t)slot <= (uintptr_t)below || um_strip_pc(*slot) != stack->pcs[i])
            return false;
        below = slot;
    }
    return first < stack->count;
}

/* Counts the words that identify the stack, and stores them unless `words` is NULL. The frame that
 * asks has a fixed size, so its frame pointer is left out. */
__attribute__((no_sanitize("address", "thread"))) static size_t
list_words(const struct um_walked_stack *stack, size_t first, struct word *words) {
    size_t count = 0;
    for (size_t i = first; i < stack->count; i++) {
        const uint64_t *const anchor = i > first ? stack->slots[i].frame_pointer : NULL;
        if (anchor && words)
            words[count] = (struct word){anchor, um_strip_pc(*anchor)};
        count += anchor != NULL;
        if (words)
            words[count] = (struct word){stack->slots[i].pc, stack->pcs[i]};
        count++;
    }
    return count;
}

void um_stack_memo_learn(struct um_stack_memo *memo, const struct um_walked_stack *stack) {
    size_t first = 0; /* skip to the return address of the frame that asks */
    while (first < stack->count && stack->slots[first].pc != (const uint64_t *)stack->base + 1)
        first++;
    struct entry *const entry = um_table_find(&memo->entries, memo->failed_key);
    if (!entry || stack->id == 0 || !are_slots_right(stack, first))
        return;
    const size_t count = list_words(stack, first, NULL);
    const size_t size = sizeof *entry->stack + count * sizeof *entry->stack->words;
    struct known_stack *const known = malloc(size);
    if (!known)
        return;
    *known = (struct known_stack){stack->id, (uint32_t)count, stack->may_unload,
                                  stack->unload_count, stack->python};
    list_words(stack, first, known->words);
    set_bytes(memo, memo->bytes + (entry->stack ? 0 : size));
    free(entry->stack);
    entry->stack = known;
}
