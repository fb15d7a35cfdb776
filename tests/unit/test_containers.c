#include "analyze/base/deque.h"
#include "analyze/base/interner.h"
#include "analyze/base/map.h"
#include "tests/unit/unit.h"

#include <stdio.h>

TEST(a_map_agrees_with_an_array_under_puts_and_removals) {
    enum { KEYS = 300 };
    uint64_t expected[KEYS] = {0};
    struct map map = {0};
    for (uint64_t step = 1; step < 20000; step++) {
        const uint64_t key = hash_integer(step) % KEYS;
        expected[key] = hash_integer(~step) % 3 == 0 ? 0 : step;
        map_put_number(&map, key << 21, expected[key]);
        const uint64_t probe = step % KEYS;
        assert_int_equal(map_get(&map, probe << 21).number, expected[probe]);
    }
    size_t count = 0;
    MAP_EACH (slot, &map) {
        assert_int_equal(slot->value.number, expected[slot->key >> 21]);
        count++;
    }
    assert_int_equal(count, map.count);
    map_finish(&map);
}

TEST(interned_keys_keep_their_ids_and_addresses) {
    struct interner strings = {0};
    const char *const first = interner_key(&strings, interner_add(&strings, "0"));
    for (uint32_t i = 0; i < 2 * 5000; i++) {
        char text[16];
        snprintf(text, sizeof text, "%u", i % 5000);
        assert_int_equal(interner_add(&strings, text), i % 5000 + 1);
    }
    assert_ptr_equal(interner_key(&strings, 1), first);
    assert_int_equal(interner_find(&strings, "5000"), 0);
    interner_finish(&strings);
}

TEST(a_deque_keeps_positions_as_it_grows) {
    struct deque deque = {.item_size = sizeof(uint64_t)};
    for (uint64_t i = 0; i < 1000; i++) {
        *(uint64_t *)deque_push(&deque) = i;
        deque.head += i % 3 == 0;
    }
    for (uint64_t i = deque.head; i < deque.tail; i++)
        assert_int_equal(*(uint64_t *)deque_at(&deque, i), i);
    deque_finish(&deque);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_an_array_under_puts_and_removals),
        cmocka_unit_test(interned_keys_keep_their_ids_and_addresses),
        cmocka_unit_test(a_deque_keeps_positions_as_it_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
