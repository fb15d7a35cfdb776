#include "lib/record/batch.h"

#include "lib/base/host.h"
#include "lib/record/queue.h"

#include <stdlib.h>
#include <string.h>

enum { RUN = 16 };

struct item {
    uint64_t time;
    const struct um_event *event;
};

struct list {
    struct item *items;
    size_t count, capacity;
};

static struct list lists[UM_STREAM_COUNT], scratch;

static bool reserve(struct list *list, size_t count) {
    if (count <= list->capacity)
        return true;
    const size_t capacity = count + count / 2 + 1024;
    struct item *const items = realloc(list->items, capacity * sizeof *items);
    if (items)
        *list = (struct list){items, list->count, capacity};
    return items;
}

void um_batch_add(const unsigned char *bytes, size_t size) {
    for (size_t offset = 0; offset < size;) {
        const struct um_event *const event = (const struct um_event *)(bytes + offset);
        struct list *const list = &lists[um_event_stream(event->type)];
        if (reserve(list, list->count + 1))
            list->items[list->count++] = (struct item){event->time, event};
        else
            um_queue_drop(event->type);
        offset += um_queued_size(event->type);
    }
}

static void insertion_sort(struct item *items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        const struct item item = items[i];
        size_t place = i;
        for (; place > 0 && items[place - 1].time > item.time; place--)
            items[place] = items[place - 1];
        items[place] = item;
    }
}

/* Merges two sorted halves. Only the part where their times overlap is moved, and usually there is
 * none. */
static void merge(struct item *items, size_t middle, size_t count) {
    size_t first = middle;
    while (first > 0 && items[first - 1].time > items[middle].time)
        first--;
    const struct item *left =
        memcpy(scratch.items, items + first, (middle - first) * sizeof *items);
    const struct item *const left_end = left + (middle - first);
    const struct item *right = items + middle;
    struct item *out = items + first;
    while (left < left_end && right < items + count) {
        const bool is_right = right->time < left->time;
        *out++ = *(is_right ? right : left);
        right += is_right;
        left += !is_right;
    }
    memcpy(out, left, (size_t)(left_end - left) * sizeof *items);
}

static void sort(struct item *items, size_t count) {
    if (count <= RUN) {
        insertion_sort(items, count);
        return;
    }
    sort(items, count / 2);
    sort(items + count / 2, count - count / 2);
    merge(items, count / 2, count);
}

void um_batch_drain(void (*take)(const struct um_event *event)) {
    for (struct list *list = lists; list < lists + UM_STREAM_COUNT; list++) {
        if (reserve(&scratch, list->count / 2 + 1)) /* if unsorted, the log is only larger */
            sort(list->items, list->count);
        for (size_t i = 0; i < list->count; i++)
            take(list->items[i].event);
        list->count = 0;
    }
}

void um_batch_forget(void) {
    UM_ABANDON(lists);
    UM_ABANDON(scratch);
    memset(lists, 0, sizeof lists);
    scratch = (struct list){0};
}
