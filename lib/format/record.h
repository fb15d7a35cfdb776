/* Records: type, time step, payload length, fields. See docs/dev/log-format.md. */
#ifndef UM_FORMAT_RECORD_H
#define UM_FORMAT_RECORD_H

#include "lib/format/block.h"
#include "lib/format/events.h"
#include "lib/format/varint.h"

enum {
    UM_TEXT_MAX = 1 << 16, /* longer text is cut when written, and refused when read */
    UM_TEXTS_MAX = 3,      /* in one event */
    UM_NUMBERS_MAX = 20,   /* in one record: its type, time and length, and one for each field */
    UM_RECORD_MAX = UM_TEXTS_MAX * UM_TEXT_MAX + UM_NUMBERS_MAX * (1 + UM_VARINT_MAX),
};

/* NOLINTBEGIN(bugprone-macro-parentheses): they are terms of a sum */
#define UM_ONE_IF_TEXT(type, name, coding) +__builtin_types_compatible_p(type, struct um_text)
#define UM_ONE(type, name, coding) +1
/* NOLINTEND(bugprone-macro-parentheses) */
#define UM_CHECK_LIMITS(number, stream, NAME, name)                                        \
    _Static_assert(0 UM_FIELDS_##name(UM_ONE_IF_TEXT) <= UM_TEXTS_MAX,                     \
                   #name " has too many text fields");                                     \
    _Static_assert(0 UM_FIELDS_##name(UM_ONE_IF_TEXT) == 0 ||                              \
                       UM_STREAM_##stream == UM_STREAM_META,                               \
                   #name " has a text field, but only META events keep a copy of theirs"); \
    _Static_assert(3 UM_FIELDS_##name(UM_ONE) <= UM_NUMBERS_MAX, #name " has too many fields");
UM_EVENTS(UM_CHECK_LIMITS)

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

/* Reads one block. */
struct um_decoder {
    struct um_cursor records;
    struct um_codec codec;
    uint8_t stream;
    uint64_t last_time;
};

/* `raw` is the block's inflated contents. */
void um_decoder_init(struct um_decoder *decoder, const struct um_block_header *header,
                     const uint8_t *raw);

/* Decodes up to `capacity` events, skipping unknown ones, and returns how many. Text points into
 * the block. It stops and marks the cursor at a record that is malformed, or that belies the
 * header: one of another stream, or a timed one that is out of order or too late. */
size_t um_records_decode(struct um_decoder *decoder, struct um_event *events, size_t capacity);

#endif
