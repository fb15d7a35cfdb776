/* Where a kernel or a region ran both with traffic and without, the difference is what the traffic
 * cost. That loss is shared among its rows as the model's waits were.
 *
 * The runs may also differ for other reasons. They may have had other arguments, and a program's
 * first launches can be twice as slow. So a small difference is ignored, a loss is never taken to
 * be far below the model's, and the range reaches down to the model. Recorded stalls are a
 * measurement too, so a loss is not taken to be far above those. */
#include "analyze/cost/comparison.h"

#include "analyze/cost/constants.h"

#include <stdlib.h>

/* Runs without traffic may differ by one part in this many, besides what was seen. */
enum { NOISE_SHARE = 4 };

struct loss {
    uint64_t modelled_ns; /* of all its runs with traffic */
    /* Of those that could be compared: their share of that, their loss, and the part of the loss
     * that being first could explain. */
    uint64_t replaced_ns, measured_ns, doubtful_ns;
    bool has_stalls;
};

static void add_repeat(struct loss *loss, const struct repeat *repeat) {
    loss->modelled_ns += repeat->modelled_ns;
    if (repeat->is_uneven || repeat->clean.count == 0)
        return;
    const uint64_t mean_ns = repeat->clean.sum_ns / repeat->clean.count;
    const uint64_t usual_ns = repeat->loaded.count * mean_ns;
    const uint64_t noise_ns =
        usual_ns / NOISE_SHARE + repeat->loaded.count * (mean_ns - repeat->clean.least_ns);
    if (repeat->loaded.sum_ns <= usual_ns + noise_ns)
        return;
    loss->replaced_ns += repeat->modelled_ns;
    loss->measured_ns += repeat->loaded.sum_ns - usual_ns;
    loss->doubtful_ns += usual_ns;
}

static struct loss *loss_at(struct map *losses, uint64_t code) {
    return map_ensure(losses, code, sizeof(struct loss));
}

/* The model only guesses that the kernel touches the array. So a comparison replaces the guess
 * even where it shows no difference. */
static void add_repeat_in_place(struct loss *loss, const struct repeat *repeat) {
    const uint64_t mean_ns = repeat->near.sum_ns / repeat->near.count;
    const uint64_t usual_ns = repeat->far.count * mean_ns;
    loss->modelled_ns += repeat->far_modelled_ns;
    loss->measured_ns += repeat->far.sum_ns - MIN(repeat->far.sum_ns, usual_ns);
    loss->doubtful_ns +=
        usual_ns / NOISE_SHARE + repeat->far.count * (mean_ns - repeat->near.least_ns);
}

void launch_comparison_init(struct launch_comparison *comparison, const struct repeats *repeats,
                            struct shortlist *shortlist) {
    *comparison = (struct launch_comparison){.profile = shortlist->catalog->profile};
    for (uint32_t id = 1; id <= repeats->all.count; id++) {
        const struct repeat *const repeat = repeat_at(repeats, id);
        const bool is_region = repeat_key_at(repeats, id)->gpu.number == 0;
        if (!repeat->is_uneven && repeat->near.count > 0 && repeat->far.count > 0)
            add_repeat_in_place(
                loss_at(&comparison->losses_in_place, repeat_code(repeats, id, shortlist)), repeat);
        if (repeat->loaded.count == 0 || (is_region && repeat->is_uneven))
            continue;
        struct loss *const loss = loss_at(&comparison->losses, repeat_code(repeats, id, shortlist));
        loss->has_stalls = repeats->has_stalls && !is_region;
        add_repeat(loss, repeat);
    }
}

void launch_comparison_finish(struct launch_comparison *comparison) {
    map_finish_with(&comparison->losses, free);
    map_finish_with(&comparison->losses_in_place, free);
}

static struct loss *loss_of(const struct launch_comparison *comparison, const struct code *code,
                            const struct tally *tally) {
    const uint64_t key = tally->host_wait_ns ? code_of_region(comparison->profile, code)
                         : code->kernel      ? code_of_kernel(code)
                                             : 0;
    struct loss *const loss = key ? map_get(&comparison->losses, key).pointer : NULL;
    return loss && loss->measured_ns > 0 ? loss : NULL;
}

/* The host's waits are settled after its regions have closed, so their sum comes from the rows. */
void launch_comparison_see(struct launch_comparison *comparison, const struct code *code,
                           const struct tally *tally) {
    struct loss *const loss = loss_of(comparison, code, tally);
    if (loss) {
        loss->modelled_ns += tally->host_wait_ns;
        loss->replaced_ns += tally->host_wait_ns;
    }
}

static uint64_t scaled(uint64_t value, uint64_t to, uint64_t from) {
    return (uint64_t)MIN((double)value * (double)to / (double)from, (double)INT64_MAX);
}

void launch_comparison_correct(const struct launch_comparison *comparison, const struct code *code,
                               struct tally *tally) {
    const struct loss *const loss = loss_of(comparison, code, tally);
    if (!loss || loss->modelled_ns == 0)
        return;
    const uint64_t most_ns =
        loss->has_stalls ? scaled(loss->replaced_ns, RANGE_PERCENT, 100) : UINT64_MAX;
    const uint64_t measured_ns =
        MAX(MIN(loss->measured_ns, most_ns), prorate(loss->replaced_ns, 100, RANGE_PERCENT));
    const uint64_t others_ns = loss->modelled_ns - loss->replaced_ns;
    const uint64_t least_ns =
        MIN(loss->replaced_ns, measured_ns - MIN(measured_ns, loss->doubtful_ns));
    const bool is_host = tally->host_wait_ns > 0;
    uint64_t *const wait_ns = is_host ? &tally->host_wait_ns : &tally->gpu_wait_ns;
    uint64_t *const spared_ns = is_host ? &tally->host_spared_ns : &tally->gpu_spared_ns;
    const uint64_t left_ns = *wait_ns - *spared_ns + (tally->hidden_ns ? tally->copy_ns : 0);
    const uint64_t modelled_ns = *wait_ns + tally->hidden_ns;
    *wait_ns = scaled(modelled_ns, others_ns + measured_ns, loss->modelled_ns);
    *spared_ns = *wait_ns - MIN(*wait_ns, left_ns);
    tally->hidden_ns = 0;
    tally->below_ns =
        *wait_ns - MIN(*wait_ns, scaled(modelled_ns, others_ns + least_ns, loss->modelled_ns));
    tally->above_ns =
        MAX(modelled_ns, scaled(modelled_ns, others_ns + loss->measured_ns, loss->modelled_ns)) -
        *wait_ns;
}

void launch_comparison_correct_in_place(const struct launch_comparison *comparison,
                                        const struct code *code, struct tally *tally) {
    const struct loss *const loss =
        map_get(&comparison->losses_in_place, code_of_kernel(code)).pointer;
    if (!loss)
        return;
    const uint64_t modelled_ns = tally_all_waits_ns(tally);
    const uint64_t doubtful_ns = scaled(modelled_ns, loss->doubtful_ns, loss->modelled_ns);
    tally->gpu_wait_ns = scaled(modelled_ns, loss->measured_ns, loss->modelled_ns);
    tally->hidden_ns = 0;
    tally->below_ns = MIN(doubtful_ns, tally->gpu_wait_ns);
    tally->above_ns = doubtful_ns;
}
