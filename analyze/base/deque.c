#include "analyze/base/deque.h"

#include "analyze/base/memory.h"

#include <stdlib.h>
#include <string.h>

void deque_grow(struct deque *deque) {
    const struct deque old = *deque;
    deque->capacity = old.capacity ? 2 * old.capacity : 16;
    deque->items = reallocate(NULL, deque->capacity, deque->item_size);
    for (uint64_t i = old.head; i < old.tail; i++)
        memcpy(deque_at(deque, i), deque_at(&old, i), deque->item_size);
    free(old.items);
}

void deque_finish(struct deque *deque) {
    free(deque->items);
    *deque = (struct deque){.item_size = deque->item_size};
}
