/* The table of remedies, and the savings that follow from its first step. */
#include "analyze/base/buffer.h"
#include "analyze/findings/saving.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

static const struct platform pcie = {.cuda_major = 13};
static const struct platform grace = {.is_coherent = true, .host_maps_gpu = ANSWER_YES};
static const pattern both_ways = FAULTS_TO_GPU | FAULTS_TO_HOST | REPEATS;

/* A remedy with a condition ends in a question mark. */
static void assert_plan(struct situation situation, const char *expected) {
    const struct plan plan = plan_for(&situation);
    struct buffer ids = {0};
    for (size_t i = 0; i < plan.count; i++)
        buffer_printf(&ids, "%s%s%s", i ? " " : "", remedy_id(plan.steps[i].remedy),
                      has_condition(&plan.steps[i]) ? "?" : "");
    assert_string_equal(buffer_string(&ids), expected);
    buffer_finish(&ids);
}

static struct situation situation(enum trouble trouble, pattern bits,
                                  const struct platform *platform) {
    return (struct situation){trouble, bits, .platform = platform};
}

TEST(an_array_is_kept_on_the_gpu_only_where_the_host_can_map_it) {
    assert_plan(situation(TROUBLE_PING_PONG, both_ways, &pcie),
                "move-step prefetch-to-gpu prefetch-to-host");
    assert_plan(situation(TROUBLE_PING_PONG, both_ways, &grace),
                "keep-on-gpu move-step prefetch-to-gpu prefetch-to-host");
}

TEST(it_is_not_kept_on_a_full_gpu_nor_on_one_of_several) {
    assert_plan(situation(TROUBLE_PING_PONG, both_ways | GPU_IS_FULL, &grace),
                "prefetch-to-gpu prefetch-to-host move-step?");
    assert_plan(situation(TROUBLE_PING_PONG, both_ways | ON_SEVERAL_GPUS, &grace),
                "move-step prefetch-in-tiles prefetch-to-host");
}

TEST(a_prefetch_must_fit) {
    assert_plan(situation(TROUBLE_DEMAND, FAULTS_TO_GPU, &pcie), "prefetch-to-gpu");
    assert_plan(situation(TROUBLE_DEMAND, FAULTS_TO_GPU | FIT_TOO_LARGE, &pcie),
                "prefetch-in-tiles");
    assert_plan(situation(TROUBLE_DEMAND, FAULTS_TO_GPU | FIT_DOUBTFUL, &pcie),
                "prefetch-in-tiles prefetch-to-gpu?");
    assert_plan(situation(TROUBLE_DEMAND, FAULTS_TO_GPU | FIT_CONTENDED, &pcie), "");
}

TEST(pinned_memory_has_a_condition_where_both_sides_may_write_over_pcie) {
    const pattern mpi = both_ways | HOST_IS_MPI | GPU_WRITES;
    assert_plan(situation(TROUBLE_PING_PONG, mpi | HOST_READS, &pcie), "use-pinned use-device?");
    assert_plan(situation(TROUBLE_PING_PONG, mpi | HOST_WRITES, &pcie), "use-pinned? use-device?");
    assert_plan(situation(TROUBLE_PING_PONG, mpi | HOST_WRITES, &grace), "use-pinned use-device?");
}

TEST(only_a_few_arrays_are_padded) {
    assert_plan(situation(TROUBLE_FALSE_SHARING, 0, &grace), "pad use-pinned?");
    assert_plan(situation(TROUBLE_FALSE_SHARING, IS_ONE_OF_MANY, &grace),
                "move-step pad? use-pinned?");
    assert_plan(situation(TROUBLE_FALSE_SHARING, IS_DRAGGED, &grace), "");
}

TEST(each_direction_has_its_own_part) {
    struct situation cold = situation(TROUBLE_DEMAND, FAULTS_TO_GPU | FAULTS_TO_HOST, &pcie);
    cold.part_bytes = 8 << 20;
    cold.host_part_bytes = 1 << 20;
    const struct plan plan = plan_for(&cold);
    assert_int_equal(plan.steps[0].bytes, cold.part_bytes);
    assert_int_equal(plan.steps[1].bytes, cold.host_part_bytes);
}

TEST(no_first_remedy_prefetches_into_a_contended_gpu_or_pins_after_an_atomic) {
    unsigned short seed[3] = {1, 2, 3};
    for (int round = 0; round < 20000; round++) {
        const pattern random = (uint64_t)nrand48(seed) << 31 | (uint64_t)nrand48(seed);
        const pattern bits = random & (PATTERN_BIT(PATTERN_BITS) - 1);
        const struct situation any = situation((enum trouble)(round % TROUBLE_COUNT), bits, &pcie);
        const struct plan plan = plan_for(&any);
        const enum remedy first = plan.count ? plan.steps[0].remedy : REMEDY_COUNT;
        if (bits & FIT_CONTENDED)
            assert_int_not_equal(first, REMEDY_PREFETCH_TO_GPU);
        if (bits & ATOMICS && is_bouncing(any.trouble))
            assert_int_not_equal(first, REMEDY_USE_PINNED);
    }
}

TEST(a_prefetch_saves_only_what_it_spares) {
    const struct run run = {.active_ns = 1200};
    const struct tally waits = {
        .gpu_wait_ns = 900, .gpu_spared_ns = 600, .host_wait_ns = 90, .host_spared_ns = 60};
    const struct saving spared = saving_of(&run, &waits, CURE_PREFETCHES);
    const struct saving removed = saving_of(&run, &waits, CURE_REMOVES);
    assert_int_equal(saving_likely_ns(&spared), 660);
    assert_int_equal(saving_likely_ns(&removed), 990);
    assert_true(removed.low_ns > 0 && removed.low_ns < 990);
    assert_int_equal(removed.high_ns, run.active_ns);
    assert_int_equal(saving_of(&run, &waits, CURE_AT_BEST_REMOVES).low_ns, 0);
    assert_false(saving_of(&run, &waits, CURE_UNKNOWN).is_known);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_array_is_kept_on_the_gpu_only_where_the_host_can_map_it),
        cmocka_unit_test(it_is_not_kept_on_a_full_gpu_nor_on_one_of_several),
        cmocka_unit_test(a_prefetch_must_fit),
        cmocka_unit_test(pinned_memory_has_a_condition_where_both_sides_may_write_over_pcie),
        cmocka_unit_test(only_a_few_arrays_are_padded),
        cmocka_unit_test(each_direction_has_its_own_part),
        cmocka_unit_test(no_first_remedy_prefetches_into_a_contended_gpu_or_pins_after_an_atomic),
        cmocka_unit_test(a_prefetch_saves_only_what_it_spares),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
