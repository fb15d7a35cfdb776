#include "tests/sim/cupti/cupti_state.h"
#include "tests/sim/driver/engine.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BACKLOG = 8192,         /* records that wake the delivery thread */
    MAX_BACKLOG = 4 * 8192, /* records that make the producer deliver */
    SHUFFLE_WINDOW = 512,   /* records */
    HELD_BACK_BEFORE = 64,  /* calls taken to share a buffer with an unfinished operation */
};

struct record_list {
    struct sim_record *items;
    size_t count, capacity;
};

static pthread_mutex_t pending_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t delivery_lock = PTHREAD_MUTEX_INITIALIZER;
static struct record_list pending;
static _Atomic size_t backlog, dropped;
static atomic_bool has_thread, is_fatal;
static uint64_t counter_count, undated_every;
static _Atomic CUpti_BuffersCallbackRequestFunc request_buffer;
static _Atomic CUpti_BuffersCallbackCompleteFunc complete_buffer;
static _Thread_local bool is_delivering, has_flushed;

static bool is_counter(const struct sim_record *record) {
    return record->kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER;
}

static void append(const struct sim_record *record) {
    if (pending.count == pending.capacity) {
        pending.capacity = pending.capacity ? 2 * pending.capacity : 256;
        pending.items = sim_checked(realloc(pending.items, pending.capacity * sizeof *record));
    }
    pending.items[pending.count++] = *record;
}

static bool survives_injected_faults(void) {
    static uint64_t drop_every, fatal_after;
    if (counter_count++ == 0) {
        drop_every = (uint64_t)sim_number("SIM_DROP_EVERY", 0);
        undated_every = (uint64_t)sim_number("SIM_UNDATED_EVERY", 0);
        fatal_after = (uint64_t)sim_number("SIM_FATAL_AFTER", 0);
    }
    if (fatal_after && counter_count > fatal_after)
        is_fatal = true;
    else if (drop_every && counter_count % drop_every == 0)
        dropped++;
    else
        return true;
    return false;
}

void sim_delivery_add(const struct sim_record *record) {
    if (!sim_is_wanted(record) || is_fatal || sim_stage() == SIM_STAGE_EXITED)
        return;
    pthread_mutex_lock(&pending_lock);
    if (!is_counter(record) || survives_injected_faults()) {
        struct sim_record copy = *record;
        copy.name = record->name ? sim_checked(strdup(record->name)) : NULL;
        if (is_counter(record) && undated_every && counter_count % undated_every == 0)
            copy.start = 0;
        append(&copy);
        backlog++;
    }
    pthread_mutex_unlock(&pending_lock);
}

bool sim_has_pending_counters(void) {
    bool has_any = false;
    pthread_mutex_lock(&pending_lock);
    for (size_t i = 0; i < pending.count; i++)
        has_any = has_any || is_counter(&pending.items[i]);
    pthread_mutex_unlock(&pending_lock);
    return has_any;
}

bool sim_discard_counters(void) {
    size_t kept = 0;
    pthread_mutex_lock(&pending_lock);
    for (size_t i = 0; i < pending.count; i++) {
        if (!is_counter(&pending.items[i]))
            pending.items[kept++] = pending.items[i];
    }
    const bool is_fine = has_flushed || kept == pending.count;
    pending.count = kept;
    pthread_mutex_unlock(&pending_lock);
    has_flushed = false;
    return is_fine;
}

static bool is_held_back(const struct sim_record *record, uint32_t oldest_unfinished) {
    return !is_counter(record) && record->correlation &&
           (uint64_t)record->correlation + HELD_BACK_BEFORE > oldest_unfinished;
}

static struct record_list take_deliverable(bool is_forced) {
    const uint32_t oldest_unfinished = is_forced ? UINT32_MAX : sim_oldest_unfinished();
    pthread_mutex_lock(&pending_lock);
    struct record_list taken = pending;
    pending = (struct record_list){0};
    size_t kept = 0;
    for (size_t i = 0; i < taken.count; i++) {
        if (is_held_back(&taken.items[i], oldest_unfinished))
            append(&taken.items[i]);
        else
            taken.items[kept++] = taken.items[i];
    }
    backlog = 0;
    pthread_mutex_unlock(&pending_lock);
    taken.count = kept;
    return taken;
}

static void shuffle(struct record_list *list) {
    static unsigned int seed = 1;
    for (size_t i = 1; i < list->count; i++) {
        const size_t other = i - (size_t)rand_r(&seed) % (i % SHUFFLE_WINDOW + 1);
        const struct sim_record record = list->items[i];
        list->items[i] = list->items[other];
        list->items[other] = record;
    }
}

struct buffer {
    uint8_t *start;
    size_t size, max_records;
};

static struct buffer get_buffer(void) {
    struct buffer buffer = {0};
    request_buffer(&buffer.start, &buffer.size, &buffer.max_records);
    sim_require((uintptr_t)buffer.start % 8 == 0, "an activity buffer is not 8-byte aligned");
    return buffer;
}

/* Returns how many records it used up. */
static size_t deliver_buffer(struct buffer buffer, const struct sim_record *records, size_t count) {
    size_t used = 0, taken = 0;
    while (buffer.start && taken < count && (!buffer.max_records || taken < buffer.max_records) &&
           used + sim_record_bytes(records[taken].kind) <= buffer.size) {
        sim_record_encode(&records[taken], buffer.start + used);
        used += sim_record_bytes(records[taken++].kind);
    }
    if (taken == 0)
        dropped += count;
    if (buffer.start)
        complete_buffer(NULL, 0, buffer.start, buffer.size, used);
    return taken ? taken : count;
}

/* CUPTI can hold several buffers at once, so one more is held meanwhile and comes back empty. */
static void deliver_list(const struct record_list *list) {
    const struct buffer held = get_buffer();
    for (size_t done = 0; done < list->count;) {
        const struct buffer buffer = get_buffer();
        sim_require(!buffer.start || buffer.start != held.start, "a buffer in use is given again");
        done += deliver_buffer(buffer, list->items + done, list->count - done);
    }
    deliver_buffer(held, NULL, 0);
}

static void forget_name(const struct sim_record *record) {
    if (record->name)
        explicit_bzero((char *)record->name, strlen(record->name));
    free((char *)record->name);
}

static void deliver(bool is_forced) {
    if (!complete_buffer || sim_stage() == SIM_STAGE_EXITED)
        return;
    pthread_mutex_lock(&delivery_lock);
    const enum sim_tool_code previous = sim_set_tool_code(SIM_IN_OTHER_CALLBACK);
    is_delivering = true;
    struct record_list list = take_deliverable(is_forced);
    shuffle(&list);
    if (list.count > 0)
        deliver_list(&list);
    for (size_t i = 0; i < list.count; i++)
        forget_name(&list.items[i]);
    free(list.items);
    is_delivering = false;
    sim_set_tool_code(previous);
    pthread_mutex_unlock(&delivery_lock);
}

static void *deliver_in_background(void *unused) {
    deliver(false);
    has_thread = false;
    return unused;
}

void sim_delivery_poll(void) {
    if (is_fatal) {
        deliver(false);
        sim_cupti_fail();
    } else if (backlog >= MAX_BACKLOG) {
        deliver(false);
    } else if (backlog >= BACKLOG && !atomic_exchange(&has_thread, true)) {
        sim_start_thread(deliver_in_background);
    }
}

bool sim_has_buffer_callbacks(void) {
    return complete_buffer != NULL;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
    const CUptiResult result = sim_activity_check();
    if (!request || !complete)
        return CUPTI_ERROR_INVALID_PARAMETER;
    request_buffer = request;
    complete_buffer = complete;
    return result;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    const CUptiResult result = sim_activity_check();
    sim_require(!is_delivering, "a flush inside a buffer callback");
    sim_require(!sim_is_destroying_stream(), "a flush while a stream is destroyed");
    sim_require(sim_stage() >= SIM_STAGE_HAS_CONTEXT, "a flush before the first context");
    if (result != CUPTI_SUCCESS)
        return result;
    sim_cupti_complain();
    while (sim_number("SIM_FLUSH_HANGS", 0))
        pause();
    const bool is_forced = flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED;
    if (is_forced)
        sim_force_out_unfinished();
    deliver(is_forced);
    has_flushed = true;
    if (is_fatal)
        sim_cupti_fail();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count) {
    sim_activity_check();
    *count = context || stream ? 0 : atomic_exchange(&dropped, 0);
    return CUPTI_SUCCESS;
}
