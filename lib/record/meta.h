/* The log's META stream: definitions, settings and notes. Any thread may call these, outside
 * um_enter too. */
#ifndef UM_RECORD_META_H
#define UM_RECORD_META_H

#include "lib/base/warn.h"
#include "lib/format/events.h"

#include <stdbool.h>
#include <sys/types.h>

/* Builds an event, as in UM_EVENT(um_now(), COVERAGE, coverage, .counters = counters). */
#define UM_EVENT(time_, TYPE, member, ...) \
    (&(struct um_event){.time = (time_), .type = UM_EVENT_##TYPE, .member = {__VA_ARGS__}})

/* Queues a META event with the time that it has, and copies its texts. False if memory is short. */
bool um_meta(const struct um_event *event);

void um_property(const char *key, const char *value);

/* Logs the sets of um_counter and um_feature that are now on. */
void um_coverage(uint32_t counters, uint32_t features);

/* `code` is a UM_NOTE_*. The text gives cause and remedy, and no rank or pid. */
void um_note(const char *code, const char *format, ...) __attribute__((format(printf, 2, 3)));

struct um_limit_note {
    _Atomic pid_t noted_by; /* a pid, so that a forked child notes it again in its own log */
};

/* Notes a limit the first time that it is passed. `note` is a zeroed static variable of the
 * caller's. */
void um_note_limit(struct um_limit_note *note, const char *text);

/* A note that is also a warning on stderr. */
#define um_note_and_warn(code, ...) (um_note(code, __VA_ARGS__), um_warn(__VA_ARGS__))

/* For the writer: hands over everything queued so far, oldest first, and then the losses. */
void um_meta_drain(void (*take)(const struct um_event *event));
void um_meta_forget(void);

#endif
