/* A ring whose items keep their positions: head <= position < tail. Set item_size first. */
#ifndef UM_BASE_DEQUE_H
#define UM_BASE_DEQUE_H

#include <stddef.h>
#include <stdint.h>

struct deque {
    size_t item_size;
    char *items;
    size_t capacity;
    uint64_t head;
    uint64_t tail;
};

void deque_grow(struct deque *deque);
void deque_finish(struct deque *deque);

static inline size_t deque_count(const struct deque *deque) {
    return deque->tail - deque->head;
}

static inline void *deque_at(const struct deque *deque, uint64_t position) {
    return deque->items + (position & (deque->capacity - 1)) * deque->item_size;
}

/* The new last item, for the caller to fill. */
static inline void *deque_push(struct deque *deque) {
    if (deque_count(deque) == deque->capacity)
        deque_grow(deque);
    return deque_at(deque, deque->tail++);
}

#endif
