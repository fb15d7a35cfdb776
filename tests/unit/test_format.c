#include "lib/format/counter.h"
#include "lib/format/number_list.h"
#include "lib/format/quantity.h"
#include "lib/format/record.h"
#include "tests/unit/unit.h"

static uint8_t bytes[4 * UM_RECORD_MAX];

static struct um_event round_trip(struct um_codec codecs[2], const struct um_event *event) {
    struct um_cursor in = {bytes, um_record_encode(&codecs[0], event, bytes), false};
    struct um_event decoded;
    assert_int_equal(um_records_decode(&codecs[1], &in, &decoded, 1), 1);
    assert_ptr_equal(in.next, in.end);
    assert_int_equal(decoded.type, event->type);
    assert_int_equal(decoded.time, event->time);
    return decoded;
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
        cmocka_unit_test(every_step_between_extreme_values_survives),
        cmocka_unit_test(text_keeps_trailing_zeros_and_is_cut_at_the_limit),
        cmocka_unit_test(a_counter_keeps_no_junk_and_no_cpu_id),
        cmocka_unit_test(number_lists),
        cmocka_unit_test(sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
