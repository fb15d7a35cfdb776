/* The main loop is the longest stretch of kernels over which something repeats. Its step is the
 * outermost region that fills that stretch. Without one, each kernel that lasts through the stretch
 * votes for its own number of launches. That passes over both an inner loop and a rare checkpoint.
 *
 * Traffic is dated by the main loop. Its own kernel's launches take that place where they say more:
 * for what happens only in the first of them, and for a second loop outside the main one. */
#include "analyze/cost/steps.h"

#include "analyze/pages/flows.h"

#include <stdlib.h>

/* A kernel or region that runs fewer times than this is weaker evidence of a loop, since it may
 * just run at the start and at the end. */
enum { CONVINCING_COUNT = 10 };

/* A region is counted as it closes, so its first run lies before that. */
static struct beat beat_of(const struct repeats *repeats, uint32_t id) {
    const struct repeat *const repeat = repeat_at(repeats, id);
    struct beat beat = {repeat->count, repeat->first, repeat->last};
    if (repeat_key_at(repeats, id)->gpu.number == 0 && beat.count > 1 && beat.last > beat.first)
        beat.first -= MIN(beat.first, MAX((beat.last - beat.first) / (beat.count - 1), 1) - 1);
    return beat;
}

static uint64_t length_of(struct beat beat) {
    return beat.count >= STEPS_MIN ? beat.last - beat.first : 0;
}

static uint64_t longest_length(const struct repeats *repeats) {
    uint64_t best_score = 0, length = 0;
    for (uint32_t id = 1; id <= repeats->all.count; id++) {
        const struct beat beat = beat_of(repeats, id);
        const uint64_t score = length_of(beat) * MIN(beat.count, CONVINCING_COUNT);
        length = score > best_score ? length_of(beat) : length;
        best_score = MAX(best_score, score);
    }
    return length;
}

static bool lasts_through(const struct repeats *repeats, uint32_t id, uint64_t length) {
    return length > 0 && length_of(beat_of(repeats, id)) >= length - length / 3;
}

/* The time between capture windows belongs to no step. */
static uint32_t step_region(const struct repeats *repeats, uint64_t length, uint64_t recorded_ns) {
    const struct repeat *best = NULL;
    for (uint32_t id = 1; id <= repeats->all.count; id++) {
        const struct repeat *const repeat = repeat_at(repeats, id);
        if (repeat_key_at(repeats, id)->gpu.number == 0 && lasts_through(repeats, id, length) &&
            repeat->busy_ns >= MIN(repeat->end - repeat->start, recorded_ns) / 2 &&
            (!best || repeat->count < best->count ||
             (repeat->count == best->count && repeat->busy_ns > best->busy_ns)))
            best = repeat;
    }
    return best ? (uint32_t)(best - repeats->all.items) + 1 : 0;
}

static uint32_t step_kernel(const struct repeats *repeats, uint64_t length) {
    struct map votes = {0}, firsts = {0};
    uint64_t most = 0, longest_ns = 0;
    uint32_t best = 0;
    for (uint32_t id = 1; id <= repeats->all.count; id++) {
        const struct repeat *const repeat = repeat_at(repeats, id);
        if (repeat_key_at(repeats, id)->gpu.number == 0 || !lasts_through(repeats, id, length))
            continue;
        const uint64_t count = map_get(&votes, repeat->count).number + 1;
        map_put_number(&votes, repeat->count, count);
        if (count == 1)
            map_put_number(&firsts, repeat->count, id);
        if (count > most || (count == most && repeat->busy_ns > longest_ns)) {
            best = (uint32_t)map_get(&firsts, repeat->count).number;
            most = count;
            longest_ns = repeat->busy_ns;
        }
    }
    map_finish(&votes);
    map_finish(&firsts);
    return best;
}

static void add_launches(struct steps *steps, uint64_t code, struct beat beat) {
    struct beat *const sum = map_ensure(&steps->launches, code, sizeof beat);
    *sum = (struct beat){sum->count + beat.count,
                         sum->count ? MIN(sum->first, beat.first) : beat.first,
                         MAX(sum->last, beat.last)};
}

void steps_init(struct steps *steps, const struct repeats *repeats, struct shortlist *shortlist,
                const struct process_values *process) {
    const uint64_t kernels = process->kernels;
    const uint64_t length = longest_length(repeats);
    const uint32_t region = step_region(repeats, length, process_recorded_ns(process));
    *steps = (struct steps){region ? region : step_kernel(repeats, length), .kernels = kernels};
    if (steps->marker) {
        steps->loop = beat_of(repeats, steps->marker);
        const uint64_t period = length_of(steps->loop) / (steps->loop.count - 1);
        steps->period = region ? 0 : period;
        /* The marker is the first kernel of its step. */
        steps->loop.last += region ? 0 : MIN(period - 1, kernels - steps->loop.last);
    }
    for (uint32_t id = 1; id <= repeats->all.count; id++) {
        if (repeat_key_at(repeats, id)->gpu.number != 0 &&
            repeat_at(repeats, id)->loaded.count + repeat_at(repeats, id)->far.count > 0)
            add_launches(steps, repeat_code(repeats, id, shortlist), beat_of(repeats, id));
    }
}

void steps_finish(struct steps *steps) {
    map_finish_with(&steps->launches, free);
}

/* From 1, and 0 for what comes before the first. */
static uint64_t step_at(struct beat beat, uint64_t position) {
    if (beat.count == 0 || position < beat.first)
        return 0;
    return MIN(1 + prorate(beat.count, position - beat.first, beat.last - beat.first + 1),
               beat.count);
}

static bool says_more(const struct steps *steps, struct beat own, uint64_t first, uint64_t last) {
    const bool is_outside = last < steps->loop.first || first > steps->loop.last;
    return (own.count > 1 && last == own.first) ||
           (is_outside && length_of(own) > length_of(steps->loop) / 4);
}

void steps_date(const struct steps *steps, const struct code *code, struct tally *tally) {
    if (tally->earliness == 0 || steps->kernels == 0) {
        tally->earliness = tally->lateness = tally->occasions = 0;
        return;
    }
    const uint64_t first = first_step_of(tally), last = tally->lateness;
    const struct beat *const own =
        code->kernel ? map_get(&steps->launches, code_of_kernel(code)).pointer : NULL;
    const bool takes_own = own && says_more(steps, *own, first, last);
    const struct beat beat = takes_own ? *own : steps->loop;
    tally->earliness = 0;
    tally->steps = beat.count;
    tally->are_steps_launches = takes_own || steps->period == 1;
    const uint64_t occasions = MIN(tally->occasions, last - first + 1);
    tally_date(tally, step_at(beat, first));
    tally->lateness = step_at(beat, last);
    tally->occasions =
        beat.count ? MIN(occasions, tally->lateness - first_step_of(tally) + 1) : occasions;
}
