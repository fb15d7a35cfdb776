#include "lib/sources/cupti/streams.h"

#include "lib/base/table.h"

#include <stdlib.h>

struct stream {
    uint64_t handle;
    const void *context;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct um_table streams = {.entry_size = sizeof(struct stream)};

static struct stream *find(uint64_t handle) {
    return handle ? um_table_find(&streams, handle) : NULL;
}

void um_streams_add(CUstream stream, const void *context) {
    pthread_mutex_lock(&lock);
    struct stream *const entry = stream ? um_table_put(&streams, (uint64_t)stream) : NULL;
    if (entry)
        entry->context = context;
    pthread_mutex_unlock(&lock);
}

void um_streams_remove(CUstream stream) {
    pthread_mutex_lock(&lock);
    struct stream *const entry = find((uint64_t)stream);
    if (entry)
        um_table_remove(&streams, entry);
    pthread_mutex_unlock(&lock);
}

void um_streams_end_context(const void *context) {
    pthread_mutex_lock(&lock);
    size_t count = 0;
    uint64_t *const handles =
        um_table_keys_of(&streams, offsetof(struct stream, context), context, &count);
    for (size_t i = 0; i < count; i++)
        um_table_remove(&streams, find(handles[i]));
    pthread_mutex_unlock(&lock);
    free(handles);
}

const void *um_streams_context_of(const struct um_driver_call *call) {
    pthread_mutex_lock(&lock);
    const struct stream *const entry = find((uint64_t)call->stream);
    const void *const context = entry ? entry->context : call->data->context;
    pthread_mutex_unlock(&lock);
    return context;
}
