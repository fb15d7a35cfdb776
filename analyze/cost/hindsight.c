#include "analyze/cost/hindsight.h"

#include "analyze/cost/comparison.h"
#include "analyze/cost/steps.h"

struct hindsight {
    struct launch_comparison comparison;
    struct steps steps;
};

static void see_row(void *context, const struct code *code, const struct tally *tally) {
    launch_comparison_see(&((struct hindsight *)context)->comparison, code, tally);
}

static void refine_row(void *context, const struct traffic_key *key, struct tally *tally) {
    const struct hindsight *const hindsight = context;
    if (key->leg == LEG_IN_PLACE)
        launch_comparison_correct_in_place(&hindsight->comparison, &key->code, tally);
    else if (key->leg != LEG_CALL)
        launch_comparison_correct(&hindsight->comparison, &key->code, tally);
    steps_date(&hindsight->steps, &key->code, tally);
}

/* The name does not go through the shortlist, which must be the same with and without an observer.
 */
static void show_loop(struct accounts *accounts, const struct repeats *repeats,
                      const struct steps *steps) {
    struct catalog *const catalog = accounts->catalog;
    const struct repeat_key *const key = repeat_key_at(repeats, steps->marker);
    const uint32_t name = key->gpu.number == 0 ? catalog_shown_region_name(catalog, key->name)
                          : key->label         ? catalog_string(catalog, key->label)
                                               : catalog_demangled(catalog, key->name);
    accounts->observer->see(accounts->observer->context,
                            &(struct observation){.kind = SEEN_LOOP,
                                                  .repeat = steps->marker,
                                                  .name = name,
                                                  .count = steps->loop.count,
                                                  .position = steps->period});
}

void close_with_hindsight(struct accounts *accounts, const struct repeats *repeats,
                          const struct process_values *process) {
    struct hindsight hindsight;
    launch_comparison_init(&hindsight.comparison, repeats, &accounts->shortlist);
    steps_init(&hindsight.steps, repeats, &accounts->shortlist, process);
    book_close(&accounts->book, process, &(struct refiner){see_row, refine_row, &hindsight});
    if (accounts->observer && hindsight.steps.marker)
        show_loop(accounts, repeats, &hindsight.steps);
    steps_finish(&hindsight.steps);
    launch_comparison_finish(&hindsight.comparison);
}
