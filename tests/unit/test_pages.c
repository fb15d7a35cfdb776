/* The page table: what each move is for its pages, and what the GPU then holds. */
#include "analyze/owners/tallies.h"
#include "analyze/pages/advised.h"
#include "analyze/pages/capacity.h"
#include "analyze/pages/classes.h"
#include "analyze/pages/moves.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

static const uint64_t base = UINT64_C(1) << 40, block = DRIVER_BLOCK_SIZE, page = GRAIN_SIZE;
static struct page_table table;
static struct capacity capacity;
static uint64_t now;

static int clear(void **state __attribute__((unused))) {
    page_table_finish(&table);
    capacity_finish(&capacity);
    table = (struct page_table){0};
    capacity = (struct capacity){0};
    return 0;
}

static struct flows apply(struct move move, uint64_t offset, uint64_t bytes) {
    move.time = ++now;
    move.is_counted = true;
    struct flows flows;
    capacity_see(&capacity, &table, base + offset, &move, NULL, 0);
    pages_move(&table, base + offset, base + offset + bytes, &move, &flows);
    return flows;
}

static struct flows move(enum direction direction, enum um_cause cause, uint64_t offset,
                         uint64_t bytes) {
    return apply((struct move){direction, cause, .kernels_ended = now}, offset, bytes);
}

static void assert_all(struct flows flows, enum flow flow) {
    assert_int_equal(flows.present, 1U << flow);
}

static void bounce(uint64_t offset, uint64_t bytes, int trips) {
    for (int trip = 0; trip < trips; trip++) {
        move(TO_HOST, UM_CAUSE_FAULT, offset, bytes);
        move(TO_GPU, UM_CAUSE_FAULT, offset, bytes);
    }
}

TEST(a_page_bounces_from_its_third_trip) {
    assert_all(move(TO_GPU, UM_CAUSE_FAULT, 0, page), FLOW_ARRIVAL);
    for (uint32_t trip = 1; trip <= TRIPS_MIN; trip++) {
        assert_all(move(TO_HOST, UM_CAUSE_FAULT, 0, page), FLOW_EARLY_DEPARTURE);
        const struct flows back = move(TO_GPU, UM_CAUSE_FAULT, 0, page);
        assert_all(back, trip < TRIPS_MIN ? FLOW_EARLY_RETURN : FLOW_RETURN);
        assert_int_equal(back.trips, trip);
    }
    assert_all(move(TO_HOST, UM_CAUSE_FAULT, 0, page), FLOW_DEPARTURE);
}

TEST(one_record_is_split_by_the_history_of_its_pages) {
    move(TO_GPU, UM_CAUSE_FAULT, page, 2 * page);
    bounce(page, 2 * page, TRIPS_MIN);
    move(TO_HOST, UM_CAUSE_FAULT, page, 2 * page);
    const struct flows flows = move(TO_GPU, UM_CAUSE_DRIVER_PREFETCH, 0, 16 * page);
    assert_int_equal(flows_bytes(&flows, FLOW_RETURN), 2 * page);
    assert_int_equal(flows_bytes(&flows, FLOW_ARRIVAL), 14 * page);
}

TEST(access_counters_complete_a_trip_and_prefetches_do_not) {
    move(TO_GPU, UM_CAUSE_FAULT, 0, page);
    move(TO_HOST, UM_CAUSE_FAULT, 0, page);
    assert_int_equal(move(TO_GPU, UM_CAUSE_ACCESS_COUNTER, 0, page).trips, 1);
    move(TO_HOST, UM_CAUSE_FAULT, 0, page);
    assert_int_equal(move(TO_GPU, UM_CAUSE_USER_PREFETCH, 0, page).trips, 0);
}

TEST(a_prefetch_is_wasted_only_if_no_kernel_ran_before_its_pages_left) {
    move(TO_GPU, UM_CAUSE_USER_PREFETCH, 0, 2 * page);
    assert_all(apply((struct move){TO_HOST, UM_CAUSE_FAULT, .kernels_ended = 0}, 0, page),
               FLOW_WASTE_PULLED_BACK);
    assert_all(move(TO_HOST, UM_CAUSE_FAULT, page, page), FLOW_EARLY_DEPARTURE);
}

TEST(a_read_mostly_page_that_comes_again_was_evicted_unless_it_was_written) {
    const struct move copy = {TO_GPU, UM_CAUSE_FAULT, .is_read_mostly = true,
                              .sees_host_writes = true};
    apply(copy, 0, page);
    assert_all(apply(copy, 0, page), FLOW_REFETCH);
    pages_invalidate_copies(&table, base);
    assert_all(apply(copy, 0, page), FLOW_COPY_TO_GPU);
}

TEST(an_eviction_leaves_another_gpu_its_copy) {
    for (uint32_t gpu = 0; gpu < 2; gpu++)
        apply((struct move){TO_GPU, UM_CAUSE_FAULT, .gpu = {gpu}, .is_read_mostly = true}, 0, page);
    apply((struct move){TO_HOST, UM_CAUSE_EVICTION, .gpu = {0}}, 0, page);
    assert_int_equal(run_at(block_at(&table, base, false), base)->holders, 1U << 1);
}

TEST(a_block_that_moves_whole_stays_one_run) {
    for (uint64_t offset = 0; offset < block; offset += 16 * page)
        move(TO_GPU, UM_CAUSE_FAULT, offset, 16 * page);
    assert_int_equal(block_at(&table, base, false)->count, 1);
}

TEST(room_is_what_was_resident_at_an_eviction) {
    move(TO_GPU, UM_CAUSE_FAULT, 0, 5 * block);
    assert_all(move(TO_HOST, UM_CAUSE_EVICTION, 0, block), FLOW_EVICTION);
    assert_int_equal(capacity.room.room_bytes, 5 * block);
    assert_int_equal(capacity.room.excess_bytes, 0);
    assert_all(move(TO_GPU, UM_CAUSE_FAULT, 0, block), FLOW_REFETCH);
    assert_int_equal(capacity.room.excess_bytes, block);
}

TEST(freed_blocks_take_no_room) {
    move(TO_GPU, UM_CAUSE_FAULT, 0, 5 * block);
    pages_vacate(&table, base + 2 * block, base + 5 * block);
    move(TO_HOST, UM_CAUSE_EVICTION, 0, block);
    assert_int_equal(capacity.room.room_bytes, 2 * block);
}

static bool is_first_block(const void *context __attribute__((unused)), uint64_t block_base) {
    return block_base == base;
}

TEST(blocks_that_no_allocation_needs_take_no_room) {
    move(TO_GPU, UM_CAUSE_FAULT, 0, 5 * block);
    pages_release(&table, base, base + 3 * block, is_first_block, NULL);
    move(TO_HOST, UM_CAUSE_EVICTION, 4 * block, block);
    assert_int_equal(capacity.room.room_bytes, 3 * block);
}

TEST(evictions_at_start_up_say_nothing_of_later_pages) {
    const struct capacity seen = {.room.room_bytes = 4 * block, .last_crowded_step = 2};
    assert_int_equal(capacity_fit(&seen, &(struct fit_evidence){block, .middle_step = 50}), 0);
    assert_int_equal(capacity_fit(&seen, &(struct fit_evidence){block, .middle_step = 1}),
                     GPU_IS_FULL);
    assert_int_equal(capacity_fit(&seen, &(struct fit_evidence){5 * block, .middle_step = 1}),
                     GPU_IS_FULL | FIT_TOO_LARGE);
}

static pattern misfits_for(struct fit_evidence evidence) {
    const struct capacity seen = {.room = {.room_bytes = 16 * block, .excess_bytes = block}};
    evidence.bytes = 4 * block;
    evidence.were_evicted = evidence.has_company = true;
    return capacity_fit(&seen, &evidence) & MISFITS;
}

TEST(what_a_kernel_was_passed_replaces_the_guess_from_its_evictions) {
    assert_int_equal(misfits_for((struct fit_evidence){.of_kernels = FIT_DOUBTFUL}), FIT_DOUBTFUL);
    assert_int_equal(
        misfits_for((struct fit_evidence){.kernel_bytes = 8 * block, .of_kernels = FIT_DOUBTFUL}),
        0);
    assert_int_equal(misfits_for((struct fit_evidence){.kernel_bytes = 15 * block}), FIT_CONTENDED);
    assert_int_equal(
        misfits_for((struct fit_evidence){.kernel_bytes = 17 * block, .hardly_stays = true}),
        FIT_CONTENDED);
    assert_int_equal(
        misfits_for((struct fit_evidence){.kernel_bytes = 32 * block, .hardly_stays = true}),
        FIT_DOUBTFUL);
}

TEST(advice_holds_only_where_it_was_given_and_until_it_is_unset) {
    struct advised advised = {0};
    advised_add(&advised, (struct advised_range){base, base + 4 * page, HAS_PREFER_GPU, {1}});
    advised_remove(&advised, HAS_PREFER_GPU, base + page, base + 2 * page);
    for (uint64_t i = 0; i < 5; i++)
        assert_int_equal(advised_kinds(&advised, base + i * page, base + (i + 1) * page),
                         i == 1 || i == 4 ? 0 : HAS_PREFER_GPU);
    free(advised.ranges.items);
}

static void book(struct life *life, struct flows flows) {
    for (enum flow flow = 0; flow < MIGRATION_FLOWS; flow++) {
        if (flows_bytes(&flows, flow) > 0)
            VECTOR_PUSH(&life->entries, (struct flow_entry){flow, .tally = {1, flows.bytes[flow],
                                                                            .peak = flows.trips}});
    }
}

TEST(a_halo_gets_its_own_early_trips_and_no_more) {
    const uint64_t halo = 8 * page, trips = 5;
    struct census census = {0};
    struct life life = {.census = &census, .base = base, .size = block, .meets_gpu = true};
    book(&life, move(TO_GPU, UM_CAUSE_FAULT, 0, block));
    for (uint64_t trip = 0; trip < trips; trip++) {
        book(&life, move(TO_HOST, UM_CAUSE_FAULT, block - halo, halo));
        book(&life, move(TO_GPU, UM_CAUSE_FAULT, block - halo, halo));
    }
    pages_take_census(&table, base, base + block, &census);
    classify(&life);
    assert_int_equal(life_leg(&life, CLASS_BOUNCING, LEG_TO_GPU).bytes, trips * halo);
    assert_int_equal(life_leg(&life, CLASS_BOUNCING, LEG_TO_HOST).bytes, trips * halo);
    assert_int_equal(life_leg(&life, CLASS_BOUNCING, LEG_ARRIVAL).bytes, halo);
    assert_int_equal(life_leg(&life, CLASS_COLD, LEG_TO_GPU).bytes, block - halo);
    assert_int_equal(census.sets[SET_BOUNCING].items[0].offset, block - halo);
    free(life.entries.items);
}

TEST(a_host_fault_speaks_for_its_own_group_and_only_once_confirmed) {
    struct touches touches = {0};
    const uint64_t group = base + WORD_BYTES - GROUP_BYTES, faulted = base + WORD_BYTES - page;
    touches.faulted[word_of(faulted)] |= bit_in_word(faulted);
    assert_true(touches_have(&touches, base, base + block, TOUCH_FAULTED));
    assert_false(touches_have(&touches, base, faulted, TOUCH_FAULTED));
    assert_false(touches_have(&touches, faulted + page, base + block, TOUCH_FAULTED));
    assert_false(touches_have(&touches, base, base + block, TOUCH_MADE_OR_BESIDE));

    touches_confirm(&touches, base, base + block);
    assert_true(touches_have(&touches, faulted, faulted + 1, TOUCH_MADE));
    assert_false(touches_have(&touches, group, faulted, TOUCH_MADE));
    assert_true(touches_have(&touches, group, group + page, TOUCH_MADE_OR_BESIDE));
    assert_false(touches_have(&touches, base, group, TOUCH_MADE_OR_BESIDE));
    assert_false(touches_have(&touches, faulted + page, base + block, TOUCH_MADE_OR_BESIDE));

    touches_forget(&touches, group, group + page);
    assert_false(touches_have(&touches, group, group + page, TOUCH_MADE_OR_BESIDE));
    assert_true(touches_have(&touches, faulted, faulted + page, TOUCH_FAULTED));
}

TEST(packed_tallies_keep_their_keys_and_dates) {
    static const uint64_t keys[] = {UINT64_MAX, 0, UINT64_C(7) << 32 | 5, 4};
    static const uint64_t steps[] = {0, 1, 1000, UINT32_MAX};
    struct tallies *tallies = allocate(1, sizeof *tallies);
    struct keyed_tally expected[COUNT_OF(keys) + 1];
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        struct keyed_tally *const entry = tallies_get(tallies, keys[i]);
        tally_date(&entry->tally, steps[i]);
        expected[i] = *entry;
    }
    expected[COUNT_OF(keys)] = *tallies_get(tallies, 9); /* which has no date */
    tallies = tallies_unpack(tallies_pack(tallies));
    assert_int_equal(tallies->all.count, COUNT_OF(expected));
    assert_memory_equal(tallies->all.items, expected, sizeof expected);
    tallies_destroy(tallies);
}

#define CASE(name) cmocka_unit_test_teardown(name, clear)

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(a_page_bounces_from_its_third_trip),
        CASE(one_record_is_split_by_the_history_of_its_pages),
        CASE(access_counters_complete_a_trip_and_prefetches_do_not),
        CASE(a_prefetch_is_wasted_only_if_no_kernel_ran_before_its_pages_left),
        CASE(a_read_mostly_page_that_comes_again_was_evicted_unless_it_was_written),
        CASE(an_eviction_leaves_another_gpu_its_copy),
        CASE(a_block_that_moves_whole_stays_one_run),
        CASE(room_is_what_was_resident_at_an_eviction),
        CASE(freed_blocks_take_no_room),
        CASE(blocks_that_no_allocation_needs_take_no_room),
        CASE(evictions_at_start_up_say_nothing_of_later_pages),
        CASE(what_a_kernel_was_passed_replaces_the_guess_from_its_evictions),
        CASE(advice_holds_only_where_it_was_given_and_until_it_is_unset),
        CASE(a_halo_gets_its_own_early_trips_and_no_more),
        CASE(a_host_fault_speaks_for_its_own_group_and_only_once_confirmed),
        CASE(packed_tallies_keep_their_keys_and_dates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
