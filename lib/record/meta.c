#include "lib/record/meta.h"

#include "lib/base/clock.h"
#include "lib/base/host.h"
#include "lib/base/shield.h"
#include "lib/format/record.h"
#include "lib/record/loss.h"
#include "lib/record/queue.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NOTE_BYTES = 1024 };

struct meta_event {
    struct meta_event *next;
    size_t charge;
    bool is_from_host;
    struct um_event event;
    char texts[];
};

static struct meta_event *_Atomic newest;

static size_t find_texts(struct um_event *event, struct um_text *texts[UM_TEXTS_MAX]) {
    size_t count = 0;
#define FIND_PLAIN(name)
#define FIND_SIGNED(name)
#define FIND_DELTA(name)
#define FIND_ADDRESS(name)
#define FIND_SIZE(name)
#define FIND_TEXT(name) texts[count++] = &fields->name;
#define FIND_IN_FIELD(type, name, coding) FIND_##coding(name)
#define FIND_IN_EVENT(number, stream, NAME, name)                              \
    if (event->type == UM_EVENT_##NAME) {                                      \
        __attribute__((unused)) struct um_##name *const fields = &event->name; \
        UM_FIELDS_##name(FIND_IN_FIELD)                                        \
    }
    UM_EVENTS(FIND_IN_EVENT)
    return count;
}

/* A program can cause any number of these events. The other META events are few, and must get
 * through however full the queue is. */
static bool is_plentiful(enum um_event_type type) {
    return type == UM_EVENT_STRING || type == UM_EVENT_FRAME || type == UM_EVENT_METADATA ||
           type == UM_EVENT_THREAD_NAME;
}

static bool queue_copy(const struct um_event *event) {
    struct um_event copy = *event;
    struct um_text *texts[UM_TEXTS_MAX];
    const size_t count = find_texts(&copy, texts);
    size_t size = sizeof(struct meta_event);
    for (size_t i = 0; i < count; i++) {
        texts[i]->length = texts[i]->length < UM_TEXT_MAX ? texts[i]->length : UM_TEXT_MAX;
        size += texts[i]->length;
    }
    const size_t charge = is_plentiful(event->type) ? size : 0;
    struct meta_event *const meta = malloc(size);
    if (!meta || (charge && !um_queue_charge(charge))) {
        free(meta);
        um_loss(UM_LOSS_QUEUE_OTHER, 1);
        return false;
    }
    char *room = meta->texts;
    for (size_t i = 0; i < count; i++) {
        texts[i]->data = texts[i]->length ? memcpy(room, texts[i]->data, texts[i]->length) : "";
        room += texts[i]->length;
    }
    meta->charge = charge;
    meta->is_from_host = !um_is_helper_thread();
    meta->event = copy;
    meta->next = newest;
    while (!atomic_compare_exchange_weak(&newest, &meta->next, meta))
        continue;
    return true;
}

bool um_meta(const struct um_event *event) {
    struct um_shield shield;
    um_shield_raise(&shield);
    const bool is_queued = queue_copy(event);
    um_shield_lower(&shield);
    return is_queued;
}

void um_property(const char *key, const char *value) {
    um_meta(UM_EVENT(um_now(), PROPERTY, property, um_text_of(key), um_text_of(value)));
}

void um_coverage(uint32_t counters, uint32_t features) {
    um_meta(UM_EVENT(um_now(), COVERAGE, coverage, .counters = counters, .features = features));
}

void um_note(const char *code, const char *format, ...) {
    char text[NOTE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    um_meta(UM_EVENT(um_now(), NOTE, note, .code = um_text_of(code), .text = um_text_of(text)));
}

void um_note_limit(struct um_limit_note *note, const char *text) {
    const pid_t process = getpid();
    if (atomic_exchange(&note->noted_by, process) != process)
        um_meta(UM_EVENT(um_now(), NOTE, note, um_text_of(UM_NOTE_LIMIT), um_text_of(text)));
}

void um_meta_drain(void (*take)(const struct um_event *event)) {
    struct meta_event *oldest = NULL;
    for (struct meta_event *meta = atomic_exchange(&newest, NULL), *next; meta; meta = next) {
        next = meta->next;
        meta->next = oldest;
        oldest = meta;
    }
    for (struct meta_event *meta = oldest, *next; meta; meta = next) {
        next = meta->next;
        take(&meta->event);
        um_queue_refund(meta->charge);
        (meta->is_from_host ? um_free_for_host : free)(meta);
    }
    for (unsigned kind = 0; kind < UM_LOSS_KIND_COUNT; kind++) {
        const uint64_t count = um_loss_take(kind);
        if (count)
            take(UM_EVENT(um_now(), LOSS, loss, .kind = (uint8_t)kind, .count = count));
    }
}

void um_meta_forget(void) {
    um_abandon((const void *)&newest, sizeof(void *));
    newest = NULL;
}
