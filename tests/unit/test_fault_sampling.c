#include "lib/base/clock.h"
#include "lib/record/watched.h"
#include "lib/sources/faults/ring_plan.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { DEFAULT_MLOCK_KB = 516 };

static void assert_fits(uint32_t cpus, uint32_t rings, uint32_t ranks, uint32_t page,
                        uint64_t data_kib) {
    const struct um_ring_limits limits = {DEFAULT_MLOCK_KB, cpus, rings, ranks, page};
    struct um_ring_plan plan;
    assert_true(um_ring_plan_make(&limits, &plan));
    assert_int_equal(plan.data_bytes, data_kib << 10);
    assert_true(plan.data_bytes >= 4 * (uint64_t)plan.stack_bytes);
    const uint64_t allowed_pages = (uint64_t)DEFAULT_MLOCK_KB * 1024 / page * cpus;
    assert_true((plan.data_bytes / page + 1) * rings * ranks <= allowed_pages);
}

static void rings_of_all_ranks_fit_the_allowance(void **state) {
    (void)state;
    assert_fits(2, 2, 1, 4096, 512);
    assert_fits(72, 72, 1, 65536, 256);
    assert_fits(72, 72, 4, 65536, 64);
    assert_fits(72, 9, 8, 65536, 256);
    assert_fits(288, 72, 4, 65536, 256);
    assert_fits(288, 288, 4, 65536, 64);
    assert_fits(288, 288, 16, 4096, 16);
    assert_fits(288, 1, 288, 65536, 256);
    assert_fits(288, 1, 1, 65536, 2048);
}

static void too_many_unbound_ranks_get_no_plan(void **state) {
    (void)state;
    struct um_ring_plan plan;
    assert_false(
        um_ring_plan_make(&(struct um_ring_limits){DEFAULT_MLOCK_KB, 288, 288, 8, 65536}, &plan));
    assert_false(um_ring_plan_make(&(struct um_ring_limits){0, 2, 2, 1, 4096}, &plan));
}

static void launchers_name_the_local_ranks(void **state) {
    (void)state;
    clearenv();
    assert_int_equal(um_local_ranks(), 1);
    setenv("FLUX_JOB_SIZE", "7", 1);
    setenv("FLUX_JOB_NNODES", "2", 1);
    assert_int_equal(um_local_ranks(), 4);
    setenv("SLURM_STEP_TASKS_PER_NODE", "3(x20),5,2", 1);
    assert_int_equal(um_local_ranks(), 5);
    setenv("OMPI_COMM_WORLD_LOCAL_SIZE", "-8", 1);
    assert_int_equal(um_local_ranks(), 5);
    setenv("OMPI_COMM_WORLD_LOCAL_SIZE", "8", 1);
    assert_int_equal(um_local_ranks(), 8);
}

/* A time that no other reading of the clock shares. */
static uint64_t moment(void) {
    const uint64_t start = um_clock_read(CLOCK_MONOTONIC);
    uint64_t middle = start;
    while (middle == start)
        middle = um_clock_read(CLOCK_MONOTONIC);
    while (um_clock_read(CLOCK_MONOTONIC) == middle) {
    }
    return middle;
}

static bool watch(uint64_t address, uint64_t bytes, uint32_t serial) {
    return um_watch(&(struct um_watched){address, bytes, serial, UM_WATCH_KIND_CUDA}, NULL) !=
           UM_WATCH_REFUSED;
}

static void a_sample_belongs_to_what_was_there_when_it_was_taken(void **state) {
    (void)state;
    um_watched_keep_since(0);
    const uint64_t before = moment();
    assert_true(watch(1000, 100, 1));
    assert_false(watch(1099, 100, 9));
    const uint64_t first = moment();
    assert_int_not_equal(um_unwatch(1000, 1), UM_WATCH_REFUSED);
    const uint64_t between = moment();
    assert_true(watch(1000, 50, 2));
    assert_int_equal(um_unwatch(1000, 1), UM_WATCH_REFUSED);
    const uint64_t second = moment();

    assert_int_equal(um_watched_at(1000, before), 0);
    assert_int_equal(um_watched_at(1000, first), 1);
    assert_int_equal(um_watched_at(1099, first), 1);
    assert_int_equal(um_watched_at(1100, first), 0);
    assert_int_equal(um_watched_at(1000, between), 0);
    assert_int_equal(um_watched_at(1049, second), 2);
    assert_int_equal(um_watched_at(1050, second), 0);
    um_watched_keep_since(between);
    assert_int_equal(um_watched_at(1000, first), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rings_of_all_ranks_fit_the_allowance),
        cmocka_unit_test(too_many_unbound_ranks_get_no_plan),
        cmocka_unit_test(launchers_name_the_local_ranks),
        cmocka_unit_test(a_sample_belongs_to_what_was_there_when_it_was_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
