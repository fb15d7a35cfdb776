/* Whether some traffic happens once, or in every step. */
#ifndef UM_FINDINGS_RECURRENCE_H
#define UM_FINDINGS_RECURRENCE_H

#include "analyze/advice/situation.h"
#include "analyze/findings/traffic_rows.h"

enum moment { AT_START = 1, IN_BETWEEN = 2, AT_END = 4 };

/* Zeroed is unknown. */
struct recurrence {
    bool is_known;
    enum answer recurs;
    uint64_t steps;    /* of the loop that it is dated by; 0 where the run has none */
    uint64_t affected; /* how many of them have it; without a loop, how often it happened */
    uint64_t first;    /* the first of those, from 1; 0 is before the loop */
    bool are_launches; /* the steps are the launches of one kernel */
    uint32_t moments;  /* where it does not recur, a set of enum moment */
};

/* `repeats`: the same pages move again and again, which they can do inside one step too. */
struct recurrence recurrence_of(const struct profile *profile, const struct traffic_rows *rows,
                                bool repeats);

#endif
