#include "lib/format/record.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline))

/* Multiples of 4096 are coded short. This only saves space: other values follow an escape. */
enum { ROUND_SHIFT = 12, ROUND_MASK = (1 << ROUND_SHIFT) - 1, ESCAPE = 1 };

INLINE uint8_t *put_PLAIN(uint8_t *out, uint64_t value, const uint64_t *last) {
    (void)last;
    return um_varint_put(out, value);
}

INLINE uint64_t get_PLAIN(struct um_cursor *in, const uint64_t *last) {
    (void)last;
    return um_varint_get(in);
}

INLINE uint8_t *put_SIGNED(uint8_t *out, int64_t value, const uint64_t *last) {
    return put_PLAIN(out, um_zigzag((uint64_t)value), last);
}

INLINE int32_t get_SIGNED(struct um_cursor *in, const uint64_t *last) {
    return (int32_t)um_unzigzag(get_PLAIN(in, last));
}

INLINE uint8_t *put_DELTA(uint8_t *out, uint64_t value, uint64_t *last) {
    const uint64_t difference = value - *last;
    *last = value;
    return um_varint_put(out, um_zigzag(difference));
}

INLINE uint64_t get_DELTA(struct um_cursor *in, uint64_t *last) {
    return *last += um_unzigzag(um_varint_get(in));
}

INLINE uint8_t *put_SIZE(uint8_t *out, uint64_t value, const uint64_t *last) {
    if ((value & ROUND_MASK) == 0)
        return um_varint_put(out, value >> ROUND_SHIFT << 1);
    *out++ = ESCAPE;
    return put_PLAIN(out, value, last);
}

INLINE uint64_t get_SIZE(struct um_cursor *in, const uint64_t *last) {
    const uint64_t code = um_varint_get(in);
    return code == ESCAPE ? get_PLAIN(in, last) : code >> 1 << ROUND_SHIFT;
}

INLINE uint8_t *put_ADDRESS(uint8_t *out, uint64_t value, uint64_t *last) {
    const uint64_t difference = value - *last;
    if ((difference & ROUND_MASK) == 0) {
        *last = value;
        return um_varint_put(out, um_zigzag((uint64_t)((int64_t)difference / (ROUND_MASK + 1)))
                                      << 1);
    }
    *out++ = ESCAPE;
    return put_DELTA(out, value, last);
}

INLINE uint64_t get_ADDRESS(struct um_cursor *in, uint64_t *last) {
    const uint64_t code = um_varint_get(in);
    return code == ESCAPE ? get_DELTA(in, last) : (*last += um_unzigzag(code >> 1) << ROUND_SHIFT);
}

INLINE uint8_t *put_TEXT(uint8_t *out, struct um_text text, const uint64_t *last) {
    const size_t length = text.length < UM_TEXT_MAX ? text.length : UM_TEXT_MAX;
    out = put_PLAIN(out, length, last);
    if (length > 0)
        memcpy(out, text.data, length);
    return out + length;
}

INLINE struct um_text get_TEXT(struct um_cursor *in, const uint64_t *last) {
    const uint64_t length = get_PLAIN(in, last);
    if (length > UM_TEXT_MAX || length > (size_t)(in->end - in->next)) {
        in->is_malformed = true;
        return (struct um_text){"", 0};
    }
    in->next += length;
    return (struct um_text){(const char *)in->next - length, length};
}

/* Trailing fields that code as zero are left out. */
#define PUT_FIELD(type, name, coding)                     \
    field = next;                                         \
    next = put_##coding(next, fields->name, &last->name); \
    if (*field)                                           \
        end = next;
#define GET_FIELD(type, name, coding) fields->name = get_##coding(in, &last->name);
#define DEFINE_CODEC(number, stream, NAME, name)                                          \
    static uint8_t *encode_##name(struct um_codec *codec, const struct um_##name *fields, \
                                  uint8_t *next) {                                        \
        __typeof__(codec->name) *const last = &codec->name;                               \
        uint8_t *end = next;                                                              \
        const uint8_t *field;                                                             \
        UM_FIELDS_##name(PUT_FIELD) return end;                                           \
    }                                                                                     \
    INLINE void decode_##name(struct um_codec *codec, struct um_cursor *in,               \
                              struct um_##name *fields) {                                 \
        __typeof__(codec->name) *const last = &codec->name;                               \
        UM_FIELDS_##name(GET_FIELD)                                                       \
    }
UM_EVENTS(DEFINE_CODEC)

uint8_t *um_record_encode(struct um_codec *codec, const struct um_event *event, uint8_t *out) {
    out = um_varint_put(out, event->type);
    out = um_varint_put(out, event->time - codec->time);
    codec->time = event->time;

    uint8_t *const payload = out + 1;
    const uint8_t *end;
    switch (event->type) {
    default:
        end = payload;
        break;
#define ENCODE_CASE(number, stream, NAME, name)            \
    case UM_EVENT_##NAME:                                  \
        end = encode_##name(codec, &event->name, payload); \
        break;
        UM_EVENTS(ENCODE_CASE)
    }

    const size_t length = (size_t)(end - payload);
    if (length >= 0x80) {
        uint8_t prefix[UM_VARINT_MAX];
        memmove(out + (um_varint_put(prefix, length) - prefix), payload, length);
    }
    return um_varint_put(out, length) + length;
}

void um_decoder_init(struct um_decoder *decoder, const struct um_block_header *header,
                     const uint8_t *raw) {
    const bool is_backwards =
        header->stream != UM_STREAM_META && header->first_time > header->last_time;
    *decoder = (struct um_decoder){{raw, raw + header->raw_size, is_backwards},
                                   {.time = header->first_time},
                                   header->stream,
                                   header->last_time};
}

/* Reads what follows a record's type, as far as its payload. */
INLINE bool open_record(struct um_cursor *records, uint64_t *time, uint64_t longest_step,
                        struct um_cursor *payload) {
    const uint64_t step = um_varint_get(records);
    const uint64_t length = um_varint_get(records);
    if (records->is_malformed || step > longest_step ||
        length > (size_t)(records->end - records->next)) {
        records->is_malformed = true;
        return false;
    }
    *time += step;
    *payload = (struct um_cursor){records->next, records->next + length, false};
    records->next += length;
    return true;
}

#define LONGEST_STEP(stream) ((stream) == UM_STREAM_META ? UINT64_MAX : decoder->last_time - time)

/* The driver's records come in runs of one type, so for them each case is a loop. */
#define DECODE_CASE(number, STREAM, NAME, name)                                            \
    case UM_EVENT_##NAME:                                                                  \
        records.is_malformed = decoder->stream != UM_STREAM_##STREAM;                      \
        while (open_record(&records, &time, LONGEST_STEP(UM_STREAM_##STREAM), &payload)) { \
            decode_##name(&decoder->codec, &payload, &event->name);                        \
            records.is_malformed = payload.is_malformed;                                   \
            if (records.is_malformed)                                                      \
                break;                                                                     \
            event->type = UM_EVENT_##NAME;                                                 \
            event++->time = time;                                                          \
            if (UM_STREAM_##STREAM != UM_STREAM_UM || (number) >= 0x80 || event == end ||  \
                records.next == records.end || *records.next != (number))                  \
                break;                                                                     \
            records.next++;                                                                \
        }                                                                                  \
        break;

size_t um_records_decode(struct um_decoder *decoder, struct um_event *events, size_t capacity) {
    struct um_cursor records = decoder->records, payload;
    struct um_event *event = events;
    const struct um_event *const end = events + capacity;
    uint64_t time = decoder->codec.time;
    while (event < end && records.next < records.end && !records.is_malformed) {
        switch (um_varint_get(&records)) {
            UM_EVENTS(DECODE_CASE)
        default:
            open_record(&records, &time, LONGEST_STEP(decoder->stream), &payload);
        }
    }
    decoder->codec.time = time;
    decoder->records = records;
    return (size_t)(event - events);
}
