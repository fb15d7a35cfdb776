/* The collector's table of live arrays, and the analyzer's way back from scans to instances. */
#include "analyze/attribute/passed.h"
#include "lib/record/live_arrays.h"
#include "lib/record/meta.h"
#include "tests/unit/unit.h"

#include <search.h>
#include <stdlib.h>

void um_note_limit(struct um_limit_note *note, const char *text) {
    (void)note;
    fail_msg("%s", text);
}

#define OBSERVE(...) um_live_arrays_observe(UM_EVENT(0, __VA_ARGS__))

static struct um_array array_at(uint64_t address) {
    struct um_array array = {0};
    assert_true(um_live_arrays_begin_search());
    if (um_live_arrays_find_new(address, &array))
        assert_false(um_live_arrays_find_new(address, &array));
    um_live_arrays_end_search();
    return array;
}

static void ranges_of_any_size_are_found_to_their_last_byte(void **state) {
    (void)state;
    enum { COUNT = 3000 };
    static struct um_array arrays[COUNT];
    uint64_t address = UINT64_C(1) << 44;
    for (uint32_t i = 0; i < COUNT; i++) {
        arrays[i] = (struct um_array){address, 1 + hash_integer(i) % (UINT64_C(1) << i % 36)};
        OBSERVE(ALLOCATE, allocate, .address = address, .bytes = arrays[i].bytes, .serial = i);
        address += arrays[i].bytes + i % 2;
    }
    for (uint32_t i = 0; i < COUNT; i++) /* a free with another serial is of another allocation */
        OBSERVE(FREE, free, .address = arrays[i].address, .serial = i + i % 3);
    for (uint32_t i = 0; i < COUNT; i++) {
        const uint64_t expected = i % 3 ? arrays[i].address : 0;
        assert_int_equal(array_at(arrays[i].address).address, expected);
        assert_int_equal(array_at(arrays[i].address + arrays[i].bytes - 1).address, expected);
        if (i % 2)
            assert_int_equal(array_at(arrays[i].address + arrays[i].bytes).bytes, 0);
    }
}

static void the_innermost_live_piece_wins(void **state) {
    (void)state;
    OBSERVE(PIECE, piece, .address = 90000, .bytes = 100);
    assert_int_equal(array_at(90000).bytes, 0);
    OBSERVE(ALLOCATE, allocate, .address = 1000, .bytes = 9000, .serial = 1);
    OBSERVE(PIECE, piece, .address = 1000, .bytes = 4000, .source = UM_PIECE_NVTX);
    OBSERVE(PIECE, piece, .address = 2000, .bytes = 100, .source = UM_PIECE_KOKKOS);
    assert_int_equal(array_at(2099).bytes, 100);
    assert_int_equal(array_at(2100).bytes, 4000);
    assert_int_equal(array_at(5000).bytes, 9000);
    OBSERVE(PIECE_RESIZE, piece_resize, .address = 1000, .bytes = 5000, .source = UM_PIECE_NVTX);
    assert_int_equal(array_at(5000).bytes, 5000);
    assert_int_equal(array_at(2099).bytes, 100);
    OBSERVE(PIECE_END, piece_end, .address = 2000, .source = UM_PIECE_KOKKOS);
    assert_int_equal(array_at(2099).bytes, 5000);
    OBSERVE(FREE, free, .address = 1000, .serial = 1);
    OBSERVE(ALLOCATE, allocate, .address = 1000, .bytes = 8000, .serial = 2);
    assert_int_equal(array_at(2099).bytes, 8000);
}

static int compare_bases(const void *a, const void *b) {
    return COMPARE(((const struct instance *)a)->base, ((const struct instance *)b)->base);
}

static struct instance pool = {.base = 1000, .end = 9000, .number = 1};
static struct instance first = {.base = 1000, .end = 2000, .number = 2};
static struct instance last = {.base = 8000, .end = 9000, .number = 3};
static struct allocation_map allocations;
static struct passed passed;

static void keep(void *instance) {
    (void)instance;
}

static int make_pool(void **state) {
    (void)state;
    tsearch(&pool, &allocations.live, compare_bases);
    tsearch(&first, &pool.pieces, compare_bases);
    tsearch(&last, &pool.pieces, compare_bases);
    passed_init(&passed);
    return 0;
}

static int drop_pool(void **state) {
    (void)state;
    passed_finish(&passed);
    tdestroy(pool.pieces, keep);
    tdestroy(allocations.live, keep);
    pool.pieces = allocations.live = NULL;
    return 0;
}

#define ANNOUNCE(...) passed_announce(&passed, UM_EVENT(0, __VA_ARGS__))

static struct passed_arrays of_kernel(uint32_t correlation, uint32_t node) {
    return passed_to(&passed, &allocations,
                     &(struct um_operation){.correlation = correlation, .node = node});
}

static void a_kernel_gets_the_set_that_its_slot_had(void **state) {
    (void)state;
    ANNOUNCE(PASSED, passed, .thread = 1, .slot = 5, .count = 1, .address = 1000, .bytes = 1000);
    ANNOUNCE(PASSED, passed, .thread = 2, .slot = 5, .count = 1, .address = 8000, .bytes = 5000);
    ANNOUNCE(SCAN, scan, .thread = 1, .correlation = 7, .slot = 5);
    ANNOUNCE(PASSED, passed, .thread = 1, .slot = 5, .count = 1, .address = 1000, .bytes = 8000);
    ANNOUNCE(SCAN, scan, .thread = 1, .correlation = 8, .node = 1, .slot = 5);
    ANNOUNCE(SCAN, scan, .thread = 2, .correlation = 8, .node = 2, .slot = 5);
    assert_ptr_equal(of_kernel(7, 0).instances[0], &first);
    assert_ptr_equal(of_kernel(8, 1).instances[0], &pool);
    assert_ptr_equal(of_kernel(8, 2).instances[0], &last);
    assert_int_equal(of_kernel(8, 3).outcome, UM_UNSCANNED_UNSEEN);
}

static void ended_pieces_give_their_pool_once_and_freed_arrays_nothing(void **state) {
    (void)state;
    for (uint32_t i = 0; i < 3; i++)
        ANNOUNCE(PASSED, passed, .slot = 1, .index = i, .count = 3, .address = 3000 + 4000 * i,
                 .bytes = 10);
    ANNOUNCE(SCAN, scan, .correlation = 1, .slot = 1);
    const struct passed_arrays arrays = of_kernel(1, 0);
    assert_int_equal(arrays.outcome, UM_SCANNED);
    assert_int_equal(arrays.count, 1);
    assert_ptr_equal(arrays.instances[0], &pool);
}

static void what_is_not_known_whole_is_unscanned(void **state) {
    (void)state;
    ANNOUNCE(PASSED, passed, .slot = 1, .index = 1, .count = 2, .address = 1000, .bytes = 1000);
    ANNOUNCE(SCAN, scan, .correlation = 1, .slot = 1);
    ANNOUNCE(SCAN, scan, .correlation = 2, .slot = 2);
    ANNOUNCE(SCAN, scan, .correlation = 0);
    ANNOUNCE(SCAN, scan, .correlation = 3, .outcome = UM_UNSCANNED_AMBIGUOUS);
    ANNOUNCE(SCAN, scan, .correlation = 4);
    for (uint32_t correlation = 0; correlation <= 2; correlation++)
        assert_int_equal(of_kernel(correlation, 0).outcome, UM_UNSCANNED_UNSEEN);
    assert_int_equal(of_kernel(3, 0).outcome, UM_UNSCANNED_AMBIGUOUS);
    assert_int_equal(of_kernel(4, 0).outcome, UM_SCANNED);
}

static void scans_are_kept_until_their_kernels_begin_and_not_much_longer(void **state) {
    (void)state;
    for (uint32_t correlation = 1; correlation <= 20000; correlation++)
        ANNOUNCE(SCAN, scan, .correlation = correlation);
    for (uint32_t correlation = 1; correlation <= 20000; correlation++)
        assert_int_equal(of_kernel(correlation, 0).outcome, UM_SCANNED);
    ANNOUNCE(SCAN, scan, .correlation = 20001);
    assert_true(deque_count(&passed.scans) < 5000);
}

#define WITH_POOL(test) cmocka_unit_test_setup_teardown(test, make_pool, drop_pool)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_of_any_size_are_found_to_their_last_byte),
        cmocka_unit_test(the_innermost_live_piece_wins),
        WITH_POOL(a_kernel_gets_the_set_that_its_slot_had),
        WITH_POOL(ended_pieces_give_their_pool_once_and_freed_arrays_nothing),
        WITH_POOL(what_is_not_known_whole_is_unscanned),
        WITH_POOL(scans_are_kept_until_their_kernels_begin_and_not_much_longer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
