#include "lib/format/counter.h"
#include "lib/format/number_list.h"
#include "lib/format/quantity.h"
#include "lib/format/record.h"
#include "tests/unit/unit.h"

static uint8_t bytes[4 * UM_RECORD_MAX];

static struct um_decoder decoder_of(enum um_stream stream, uint64_t first_time, uint64_t last_time,
                                    const uint8_t *end) {
    const struct um_block_header header = {.stream = (uint8_t)stream,
                                           .raw_size = (uint32_t)(end - bytes),
                                           .first_time = first_time,
                                           .last_time = last_time};
    struct um_decoder decoder;
    um_decoder_init(&decoder, &header, bytes);
    return decoder;
}

/* Each event is a block of its own, but the codecs carry on from the one before. */
static struct um_event round_trip(struct um_codec codecs[2], const struct um_event *event) {
    codecs[0].time = codecs[1].time = 0;
    struct um_decoder decoder = decoder_of(um_event_stream(event->type), 0, UINT64_MAX,
                                           um_record_encode(&codecs[0], event, bytes));
    decoder.codec = codecs[1];
    struct um_event decoded;
    assert_int_equal(um_records_decode(&decoder, &decoded, 1), 1);
    assert_ptr_equal(decoder.records.next, decoder.records.end);
    assert_int_equal(decoded.type, event->type);
    assert_int_equal(decoded.time, event->time);
    codecs[1] = decoder.codec;
    return decoded;
}

TEST(decoding_stops_at_a_record_that_belies_the_header) {
    static const struct {
        uint64_t last_time, third_time;
        enum um_event_type third_type;
        size_t sound;
    } cases[] = {
        {30, 30, UM_EVENT_MIGRATION, 3}, {30, 20, UM_EVENT_CPU_FAULT, 3},
        {30, 31, UM_EVENT_MIGRATION, 2}, {30, 19, UM_EVENT_MIGRATION, 2},
        {30, 30, UM_EVENT_CALL, 2},      {9, 30, UM_EVENT_MIGRATION, 0},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct um_event events[3] = {{.type = UM_EVENT_MIGRATION, .time = 10},
                                     {.type = UM_EVENT_MIGRATION, .time = 20},
                                     {.type = cases[i].third_type, .time = cases[i].third_time}};
        struct um_codec codec = {.time = 10};
        uint8_t *end = bytes;
        for (size_t k = 0; k < 3; k++)
            end = um_record_encode(&codec, &events[k], end);
        struct um_decoder decoder = decoder_of(UM_STREAM_UM, 10, cases[i].last_time, end);
        assert_int_equal(um_records_decode(&decoder, events, 3), cases[i].sound);
        assert_int_equal(decoder.records.is_malformed, cases[i].sound < 3);
    }
}

TEST(every_step_between_extreme_values_survives) {
    static const uint64_t values[] = {0,
                                      1,
                                      4095,
                                      4096,
                                      65536,
                                      0x7f0000001000,
                                      INT64_MAX,
                                      UINT64_C(1) << 63,
                                      UINT64_MAX - 4095,
                                      UINT64_MAX};
    const size_t count = sizeof values / sizeof *values;
    struct um_codec codecs[2] = {0};
    for (size_t i = 0; i < 2 * count * count; i++) {
        const uint64_t value = values[i % 2 ? i / 2 % count : i / 2 / count];
        const struct um_event event = {.time = value,
                                       .type = UM_EVENT_CALL,
                                       .call = {.thread = (uint32_t)value,
                                                .address = value,
                                                .bytes = value,
                                                .location_id = (int32_t)value,
                                                .queue = value}};
        const struct um_call call = round_trip(codecs, &event).call;
        assert_int_equal(call.thread, (uint32_t)value);
        assert_int_equal(call.address, value);
        assert_int_equal(call.bytes, value);
        assert_int_equal(call.location_id, (int32_t)value);
        assert_int_equal(call.queue, value);
    }
}

TEST(text_keeps_trailing_zeros_and_is_cut_at_the_limit) {
    static const char zeros[UM_TEXT_MAX + 1];
    static const size_t lengths[] = {0, 1, 125, 126, 127, 128, UM_TEXT_MAX, UM_TEXT_MAX + 1};
    struct um_codec codecs[2] = {0};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        const struct um_event event = {.type = UM_EVENT_STRING, .string = {7, {zeros, lengths[i]}}};
        assert_int_equal(round_trip(codecs, &event).string.text.length,
                         lengths[i] > UM_TEXT_MAX ? UM_TEXT_MAX : lengths[i]);
    }
}

TEST(a_counter_keeps_no_junk_and_no_cpu_id) {
    struct um_event event;
    struct um_counter_record record = {.kind = UM_COUNTER_DTOH,
                                       .start = 9,
                                       .end = 0,
                                       .source_id = 2,
                                       .destination_id = UINT32_MAX};
    um_counter_event(&record, &event);
    assert_int_equal(event.migration.device, 2);
    assert_int_equal(event.migration.peer, 0);
    assert_int_equal(event.migration.duration, 0);
    record.kind = 42;
    um_counter_event(&record, &event);
    assert_int_equal(event.type, UM_EVENT_OTHER_COUNTER);
    assert_int_equal(event.other_counter.kind, 42);
}

TEST(number_lists) {
    assert_true(um_number_list_holds("0, 4-7", 7));
    assert_false(um_number_list_holds("0,4-7", 3));
    static const char *const invalid[] = {"", "1,", "-1", "3-1", "1;2", "1-", "99999999999", "x"};
    for (size_t i = 0; i < sizeof invalid / sizeof *invalid; i++)
        assert_false(um_number_list_is_valid(invalid[i]));
}

TEST(sizes) {
    uint64_t size;
    assert_true(um_size_parse("1.5 gib", &size));
    assert_int_equal(size, 3 << 29);
    assert_true(um_size_parse("64MB", &size));
    assert_int_equal(size, 64000000);
    static const char *const invalid[] = {"", "MiB", "-1", "1,5M", "1.2.3", "99999999TiB", "5 ms"};
    for (size_t i = 0; i < sizeof invalid / sizeof *invalid; i++)
        assert_false(um_size_parse(invalid[i], &size));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decoding_stops_at_a_record_that_belies_the_header),
        cmocka_unit_test(every_step_between_extreme_values_survives),
        cmocka_unit_test(text_keeps_trailing_zeros_and_is_cut_at_the_limit),
        cmocka_unit_test(a_counter_keeps_no_junk_and_no_cpu_id),
        cmocka_unit_test(number_lists),
        cmocka_unit_test(sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
