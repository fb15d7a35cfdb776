#include "lib/sources/cupti/allocations.h"

#include "lib/base/table.h"

#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct um_table live = {.entry_size = sizeof(struct um_allocation)};
static atomic_uint last_serial;

/* Never 0. */
static uint32_t next_serial(void) {
    const uint32_t serial = atomic_fetch_add_explicit(&last_serial, 1, memory_order_relaxed) + 1;
    return serial ? serial : ++last_serial;
}

/* Field by field, as copying a struct that was just filled in stalls the processor. */
static void track(const struct um_allocation *allocation, uint32_t serial) {
    pthread_mutex_lock(&lock);
    struct um_allocation *const entry = um_table_put(&live, allocation->address);
    if (entry) {
        entry->bytes = allocation->bytes;
        entry->context = allocation->context;
        entry->serial = serial;
        entry->kind = allocation->kind;
        entry->piece_address = allocation->piece_address;
    }
    pthread_mutex_unlock(&lock);
}

void um_allocation_restore(const struct um_allocation *allocation) {
    track(allocation, allocation->serial);
}

void um_allocation_begin(struct um_thread *thread, const struct um_allocation *allocation,
                         uint64_t time, uint32_t stack) {
    const uint32_t serial = next_serial();
    track(allocation, serial);
    if (allocation->piece_address)
        UM_EMIT_MEMORY(thread, time, PIECE, piece, .thread = thread->id,
                       .address = allocation->piece_address, .bytes = allocation->bytes,
                       .stack = stack, .source = UM_PIECE_PINNED);
    else
        UM_EMIT_MEMORY(thread, time, ALLOCATE, allocate, .thread = thread->id,
                       .address = allocation->address, .bytes = allocation->bytes, .serial = serial,
                       .stack = stack, .kind = allocation->kind,
                       .is_pooled = allocation->kind == UM_MEMORY_MANAGED && !allocation->context);
}

bool um_allocation_take(uint64_t address, struct um_allocation *allocation) {
    pthread_mutex_lock(&lock);
    struct um_allocation *const entry = um_table_find(&live, address);
    if (entry) {
        *allocation = *entry;
        um_table_remove(&live, entry);
    }
    pthread_mutex_unlock(&lock);
    return entry;
}

void um_allocation_end(struct um_thread *thread, const struct um_allocation *allocation,
                       uint64_t time) {
    if (allocation->piece_address)
        UM_EMIT_MEMORY(thread, time, PIECE_END, piece_end, .thread = thread->id,
                       .address = allocation->piece_address, .source = UM_PIECE_PINNED);
    else
        UM_EMIT_MEMORY(thread, time, FREE, free, .thread = thread->id,
                       .address = allocation->address, .serial = allocation->serial);
}

void um_allocations_end_context(struct um_thread *thread, const void *context, uint64_t time) {
    pthread_mutex_lock(&lock);
    size_t count = 0;
    uint64_t *const addresses =
        um_table_keys_of(&live, offsetof(struct um_allocation, context), context, &count);
    pthread_mutex_unlock(&lock);
    for (size_t i = 0; i < count; i++) {
        struct um_allocation allocation;
        if (um_allocation_take(addresses[i], &allocation))
            um_allocation_end(thread, &allocation, time);
    }
    free(addresses);
}
