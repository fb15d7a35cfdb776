/* Some rows of classified traffic, and the places in the code that they are about. */
#ifndef UM_FINDINGS_TRAFFIC_ROWS_H
#define UM_FINDINGS_TRAFFIC_ROWS_H

#include "analyze/model/fact_index.h"

/* Ids of TABLE_TRAFFIC. Zeroed is empty, and free(all.items) ends it. */
struct traffic_rows {
    VECTOR(uint32_t) all;
};

/* Sets of legs. */
#define LEG(NAME) (1U << LEG_##NAME)
#define MOVING ((1U << MOVING_LEGS) - 1)
#define COSTLY ((1U << COSTLY_LEGS) - 1)
#define FIRST_USES (LEG(ARRIVAL) | LEG(CREATION))

void traffic_rows_append(struct traffic_rows *rows, const struct traffic_rows *more);
struct tally traffic_sum(const struct profile *profile, const struct traffic_rows *rows,
                         uint32_t legs);

/* Rows of one line of the user's code, kernel and partner. */
struct spot {
    struct code code; /* of the heaviest of them */
    struct tally tally;
};

struct spots {
    VECTOR(struct spot) all; /* the heaviest first */
};

/* The caller frees the items. `are_by_device`: each GPU has spots of its own. */
struct spots spots_of(const struct profile *profile, const struct traffic_rows *rows, uint32_t legs,
                      bool are_by_device);

/* The code of the heaviest spot; zeroed where there is none. */
struct code main_code(const struct profile *profile, const struct traffic_rows *rows,
                      uint32_t legs);

/* The stack from the user's code that is behind a row, or else that ran just before; 0 for none. */
uint32_t users_stack(const struct profile *profile, const struct code *code);

#endif
