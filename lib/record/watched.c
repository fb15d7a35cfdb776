#include "lib/record/watched.h"

#include "lib/base/clock.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

struct tracked {
    struct um_watched range;
    uint64_t born, died;
    struct tracked *next, **link;
    struct um_origin_call call[]; /* present only for a system allocation */
};

/* Our own calls of free can re-enter through the hooks. An error-checking mutex then fails instead
 * of deadlocking. */
static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_once_t fork_handlers = PTHREAD_ONCE_INIT;
static void *tree;
static struct tracked *live_system;
static struct tracked *ended; /* latest first */
static uint64_t keep_since = UINT64_MAX;
static bool is_logging;
static uint32_t last_serial = UM_SYSTEM_SERIAL;

/* The system allocations that were live when the recording started, in ascending order. */
static uint32_t *caught_up;
static size_t caught_up_count;
static uint32_t last_early_serial;

static void lock_for_fork(void) {
    pthread_mutex_lock(&mutex);
}

static void unlock(void) {
    pthread_mutex_unlock(&mutex);
}

static void reset_in_child(void) {
    mutex = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    keep_since = UINT64_MAX;
    is_logging = false;
}

static void register_fork_handlers(void) {
    pthread_atfork(lock_for_fork, unlock, reset_in_child);
}

static bool lock(void) {
    pthread_once(&fork_handlers, register_fork_handlers);
    return pthread_mutex_lock(&mutex) == 0;
}

/* Ranges that overlap compare as equal. */
static int compare_ranges(const void *first, const void *second) {
    const struct um_watched *a = first;
    const struct um_watched *b = second;
    if (a->address < b->address)
        return b->address - a->address >= a->bytes ? -1 : 0;
    return a->address - b->address >= b->bytes ? 1 : 0;
}

static struct tracked *find(uint64_t address, uint64_t bytes) {
    const struct um_watched key = {.address = address, .bytes = bytes};
    struct tracked **found = tfind(&key, &tree, compare_ranges);
    return found ? *found : NULL;
}

static enum um_watch_result accepted(void) {
    return is_logging ? UM_WATCH_TO_LOG : UM_WATCH_UNLOGGED;
}

enum um_watch_result um_watch(struct um_watched *range, const struct um_origin_call *call) {
    struct tracked *entry = malloc(sizeof *entry + (call ? sizeof *call : 0));
    if (!entry || range->bytes == 0 || !lock()) {
        free(entry);
        return UM_WATCH_REFUSED;
    }
    if (call)
        range->serial = last_serial = (last_serial + 1) | UM_SYSTEM_SERIAL;
    *entry = (struct tracked){.range = *range, .born = um_clock_read(CLOCK_MONOTONIC)};
    struct tracked **placed = tsearch(entry, &tree, compare_ranges);
    const enum um_watch_result result = placed && *placed == entry ? accepted() : UM_WATCH_REFUSED;
    if (result != UM_WATCH_REFUSED && call) {
        entry->call[0] = *call;
        entry->link = &live_system;
        entry->next = live_system;
        if (live_system)
            live_system->link = &entry->next;
        live_system = entry;
    }
    unlock();
    if (result == UM_WATCH_REFUSED)
        free(entry);
    return result;
}

bool um_watched_find(uint64_t address, uint64_t bytes, struct um_watched *range,
                     struct um_origin_call *call) {
    if (!lock())
        return false;
    const struct tracked *entry = find(address, bytes);
    if (entry)
        *range = entry->range;
    if (entry && entry->link && call)
        *call = entry->call[0];
    unlock();
    return entry != NULL;
}

enum um_watch_result um_unwatch(uint64_t address, uint32_t serial) {
    if (!lock())
        return UM_WATCH_REFUSED;
    struct tracked *entry = find(address, 1);
    if (!entry || entry->range.serial != serial) {
        unlock();
        return UM_WATCH_REFUSED;
    }
    tdelete(entry, &tree, compare_ranges);
    if (entry->link) {
        *entry->link = entry->next;
        if (entry->next)
            entry->next->link = entry->link;
    }
    entry->died = um_clock_read(CLOCK_MONOTONIC);
    if (entry->died >= keep_since) {
        entry->next = ended;
        ended = entry;
        entry = NULL;
    }
    const enum um_watch_result result = accepted();
    unlock();
    free(entry);
    return result;
}

static size_t count_system(void) {
    size_t count = 0;
    for (const struct tracked *entry = live_system; entry; entry = entry->next)
        count++;
    return count;
}

void um_watched_begin_log(void (*visit)(const struct um_watched *, const struct um_origin_call *)) {
    struct early {
        struct um_watched range;
        struct um_origin_call call;
    };
    if (!lock())
        return;
    struct early *copies = malloc((count_system() + 1) * sizeof *copies);
    size_t count = 0;
    for (const struct tracked *entry = live_system; copies && entry; entry = entry->next)
        copies[count++] = (struct early){entry->range, entry->call[0]};
    free(caught_up);
    caught_up = malloc((count + 1) * sizeof *caught_up);
    for (caught_up_count = 0; caught_up && caught_up_count < count; caught_up_count++)
        caught_up[caught_up_count] = copies[count - 1 - caught_up_count].range.serial;
    last_early_serial = last_serial;
    is_logging = true;
    unlock();
    while (count-- > 0)
        visit(&copies[count].range, &copies[count].call);
    free(copies);
}

static int compare_serials(const void *first, const void *second) {
    const uint32_t a = *(const uint32_t *)first;
    const uint32_t b = *(const uint32_t *)second;
    return (a > b) - (a < b);
}

bool um_watched_was_logged(uint32_t serial) {
    return serial < UM_SYSTEM_SERIAL || serial > last_early_serial ||
           (caught_up &&
            bsearch(&serial, caught_up, caught_up_count, sizeof serial, compare_serials));
}

struct um_watched *um_watched_system_copy(size_t *count) {
    *count = 0;
    if (!lock())
        return NULL;
    struct um_watched *copies = malloc((count_system() + 1) * sizeof *copies);
    for (const struct tracked *entry = live_system; copies && entry; entry = entry->next)
        copies[(*count)++] = entry->range;
    unlock();
    if (copies)
        qsort(copies, *count, sizeof *copies, compare_ranges);
    return copies;
}

uint32_t um_watched_at(uint64_t address, uint64_t time) {
    if (!lock())
        return 0;
    const struct tracked *holder = find(address, 1);
    if (holder && holder->born > time)
        holder = NULL;
    for (const struct tracked *old = ended; !holder && old && old->died >= time; old = old->next) {
        if (old->born <= time && address - old->range.address < old->range.bytes)
            holder = old;
    }
    const uint32_t serial = holder ? holder->range.serial : 0;
    unlock();
    return serial;
}

void um_watched_keep_since(uint64_t time) {
    if (!lock())
        return;
    keep_since = time;
    struct tracked **cut = &ended;
    while (*cut && (*cut)->died >= time)
        cut = &(*cut)->next;
    struct tracked *stale = *cut;
    *cut = NULL;
    unlock();
    while (stale) {
        struct tracked *next = stale->next;
        free(stale);
        stale = next;
    }
}
