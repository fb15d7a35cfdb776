/* Records: type, time step, payload length, fields. See docs/log-format.md. */
#ifndef UM_FORMAT_RECORD_H
#define UM_FORMAT_RECORD_H

#include "lib/format/events.h"
#include "lib/format/varint.h"

enum {
    UM_TEXT_MAX = 1 << 16, /* longer text is cut when written, and refused when read */
    UM_RECORD_MAX = 3 * UM_TEXT_MAX + 256,
};

/* What deltas refer to. It starts zeroed in each block, apart from the time. */
#define UM_DECLARE_LAST_FIELD(type, name, coding) uint64_t name;
#define UM_DECLARE_LAST(number, stream, NAME, name) \
    struct {                                        \
        UM_FIELDS_##name(UM_DECLARE_LAST_FIELD)     \
    }(name);
struct um_codec {
    uint64_t time;
    UM_EVENTS(UM_DECLARE_LAST)
};

/* Writes at most UM_RECORD_MAX bytes and returns their end. */
uint8_t *um_record_encode(struct um_codec *codec, const struct um_event *event, uint8_t *out);

/* Decodes up to `capacity` events, skipping unknown ones, and returns how many. It stops at a
 * malformed record and marks the cursor. Text points into the cursor's bytes. */
size_t um_records_decode(struct um_codec *codec, struct um_cursor *in, struct um_event *events,
                         size_t capacity);

#endif
