#include "lib/sources/faults/pace.h"
#include "lib/sources/faults/rings.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { STEP_NS = 100000, STEPS_A_SECOND = 10000, FLOOD = 50 };

struct run {
    struct um_pace pace;
    struct um_pace_reading reading;
    uint64_t samples;
};

static void step(struct run *run, uint64_t faults, bool has_call_returned) {
    run->reading.now += STEP_NS;
    run->reading.faults += faults;
    run->reading.samples = run->pace.is_on ? faults : 0;
    run->reading.has_call_returned = has_call_returned;
    run->samples += run->reading.samples;
    um_pace_update(&run->pace, &run->reading);
}

static void flood(struct run *run, unsigned steps, unsigned call_every) {
    for (unsigned i = 1; i <= steps; i++)
        step(run, FLOOD, i % call_every == 0);
}

TEST(a_flood_is_hardly_sampled_however_many_calls_it_has) {
    for (unsigned call_every = 1; call_every <= 1000000; call_every *= 100) {
        struct run run = {0};
        flood(&run, 10 * STEPS_A_SECOND, call_every);
        assert_in_range(run.samples, 1, run.reading.faults / 100);
    }
}

TEST(after_a_million_first_touches_a_call_resumes_sampling_at_once) {
    struct run run = {0};
    flood(&run, 1000000 / FLOOD, UINT32_MAX);
    assert_false(run.pace.is_on);
    step(&run, FLOOD, true);
    for (int fault = 0; fault < 48; fault++) {
        assert_true(run.pace.is_on);
        step(&run, 1, false);
    }
}

TEST(so_does_the_end_of_the_flood) {
    struct run run = {0};
    flood(&run, 1000000 / FLOOD, UINT32_MAX);
    for (int i = 0; i < 2 * UM_FLOOD_WINDOW_NS / STEP_NS + 1; i++)
        step(&run, 0, false);
    assert_true(run.pace.is_on);
}

TEST(the_default_leaves_half_of_both_limits) {
    const struct um_ring_limits limits = {.mlock_kb = 516, .online_cpus = 64};
    assert_int_equal(um_modest_mlock_kb(&limits, RLIM_INFINITY), 258);
    assert_int_equal(um_modest_mlock_kb(&limits, 8 << 20), 64);
}

static pthread_barrier_t turn;
static uint64_t addresses[2];
static unsigned samples_at[2];

static void count_sample(const struct um_raw_fault *fault) {
    for (int i = 0; i < 2; i++)
        samples_at[i] += fault->address == addresses[i];
}

static void *sample_while_off(void *has_rings) {
    struct um_fault_rings *const rings = um_fault_rings_create(UM_SAMPLE_SOME);
    *(bool *)has_rings = rings != NULL;
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    if (rings)
        um_fault_rings_drain(rings, count_sample);
    um_fault_rings_destroy(rings);
    return NULL;
}

static long major_faults(void) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_majflt;
}

/* A page that must come from the disk stands in for one that must come from a GPU. */
TEST(major_faults_are_sampled_even_while_the_others_are_not) {
    const int file = open(".", O_TMPFILE | O_RDWR, 0600);
    const bool is_on_disk = write(file, "x", 1) == 1 && fsync(file) == 0 &&
                            posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED) == 0;
    volatile char *const pages[] = {mmap(NULL, 1, PROT_READ, MAP_SHARED, file, 0),
                                    mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)};
    pthread_t thread;
    bool has_rings = false;
    pthread_barrier_init(&turn, NULL, 2);
    assert_int_equal(pthread_create(&thread, NULL, sample_while_off, &has_rings), 0);
    pthread_barrier_wait(&turn);
    const long before = major_faults();
    for (int i = 0; is_on_disk && i < 2; i++) {
        addresses[i] = (uint64_t)pages[i];
        (void)*pages[i];
    }
    const bool was_major = major_faults() > before;
    pthread_barrier_wait(&turn);
    pthread_join(thread, NULL);
    close(file);
    if (!has_rings || !was_major) {
        print_message("%s\n", has_rings ? "this file system gives no major fault" : "no perf here");
        skip();
    }
    assert_int_equal(samples_at[0], 1);
    assert_int_equal(samples_at[1], 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flood_is_hardly_sampled_however_many_calls_it_has),
        cmocka_unit_test(after_a_million_first_touches_a_call_resumes_sampling_at_once),
        cmocka_unit_test(so_does_the_end_of_the_flood),
        cmocka_unit_test(the_default_leaves_half_of_both_limits),
        cmocka_unit_test(major_faults_are_sampled_even_while_the_others_are_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
