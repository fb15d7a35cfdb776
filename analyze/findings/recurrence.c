/* Each row knows in how many steps it happened, and the first and last of them. Traffic recurs if a
 * good part of its bytes is in rows that happened in several steps. It does not recur if nearly all
 * its bytes are at the start or end of the loop. Anything else, such as a checkpoint in the middle,
 * may come again in a longer run. */
#include "analyze/findings/recurrence.h"

#include "analyze/pages/flows.h"

/* Traffic recurs if over 1/RECURRING_SHARE of its bytes do. A moment with under 1/STRAY_SHARE of
 * the bytes is ignored. The first and last 1/END_SHARE of the steps are the loop's start and
 * end. */
enum { RECURRING_SHARE = 4, STRAY_SHARE = 10, END_SHARE = 10 };

enum { MOMENTS = 3 };

struct survey {
    uint64_t all, recurring, at[MOMENTS];
    struct tally of_recurring, of_others; /* the row that best represents each kind */
};

static uint32_t moment_of(uint64_t step, uint64_t steps) {
    return step <= MAX(steps / END_SHARE, 1)   ? AT_START
           : step >= steps - steps / END_SHARE ? AT_END
                                               : IN_BETWEEN;
}

/* Whether `a` represents the traffic better than `b`. Ties are broken by further fields, so that
 * the order of the rows cannot decide. */
static bool speaks_better(const struct tally *a, const struct tally *b) {
    const uint64_t of_a[] = {a->occasions < STEPS_MIN && a->are_steps_launches,
                             a->bytes,
                             a->occasions,
                             a->steps,
                             a->earliness,
                             a->are_steps_launches};
    const uint64_t of_b[] = {b->occasions < STEPS_MIN && b->are_steps_launches,
                             b->bytes,
                             b->occasions,
                             b->steps,
                             b->earliness,
                             b->are_steps_launches};
    size_t i = 0;
    while (i + 1 < COUNT_OF(of_a) && of_a[i] == of_b[i])
        i++;
    return of_a[i] > of_b[i];
}

static void add_row(struct survey *survey, const struct tally *tally) {
    const uint64_t weight = MAX(tally->bytes, 1);
    const bool recurs = tally->occasions >= STEPS_MIN;
    struct tally *const speaker = recurs ? &survey->of_recurring : &survey->of_others;
    *speaker = speaks_better(tally, speaker) ? *tally : *speaker;
    survey->all += weight;
    survey->recurring += recurs ? weight : 0;
    const uint32_t moments = recurs ? IN_BETWEEN
                                    : moment_of(first_step_of(tally), tally->steps) |
                                          moment_of(tally->lateness, tally->steps);
    for (size_t i = 0; i < MOMENTS; i++)
        survey->at[i] += moments >> i & 1 ? weight : 0;
}

/* The most steps that any row has. The representative row may lack some, since a page's first trips
 * are rows of their own. */
static uint64_t steps_affected(const struct profile *profile, const struct traffic_rows *rows,
                               const struct tally *speaker) {
    uint64_t most = 0;
    for (size_t i = 0; i < rows->all.count; i++) {
        const struct tally tally = tally_at(profile, TABLE_TRAFFIC, rows->all.items[i]);
        if (traffic_key_at(profile, rows->all.items[i])->leg < COSTLY_LEGS &&
            tally.steps == speaker->steps)
            most = MAX(most, tally.occasions);
    }
    return MAX(most, speaker->occasions);
}

struct recurrence recurrence_of(const struct profile *profile, const struct traffic_rows *rows,
                                bool repeats) {
    struct survey survey = {0};
    for (size_t i = 0; i < rows->all.count; i++) {
        const uint32_t leg = traffic_key_at(profile, rows->all.items[i])->leg;
        const struct tally tally = tally_at(profile, TABLE_TRAFFIC, rows->all.items[i]);
        if (tally.occasions > 0 && (leg < COSTLY_LEGS || leg == LEG_ALLOCATION))
            add_row(&survey, &tally);
    }
    if (survey.all == 0)
        return (struct recurrence){.recurs = ANSWER_MAYBE};
    /* Without a loop, one first use can span several launches on other GPUs, which is not
     * recurring. */
    const bool recurs = survey.recurring > (survey.all - 1) / RECURRING_SHARE &&
                        (repeats || survey.of_recurring.steps > 0);
    const struct tally *const speaker = recurs ? &survey.of_recurring : &survey.of_others;
    struct recurrence result = {true,
                                ANSWER_YES,
                                speaker->steps,
                                recurs ? steps_affected(profile, rows, speaker)
                                       : speaker->occasions,
                                first_step_of(speaker),
                                speaker->are_steps_launches,
                                0};
    if (recurs)
        return result;
    for (size_t i = 0; i < MOMENTS; i++)
        result.moments |= (uint32_t)(survey.at[i] > survey.all / STRAY_SHARE) << i;
    result.recurs = result.steps == 0             ? (repeats ? ANSWER_YES : ANSWER_NO)
                    : result.moments & IN_BETWEEN ? ANSWER_MAYBE
                                                  : ANSWER_NO;
    return result;
}
