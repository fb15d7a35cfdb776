/* CUPTI's activity buffers, and the events made from the records in them. */
#ifndef UM_CUPTI_RECORDS_H
#define UM_CUPTI_RECORDS_H

#include "lib/sources/cupti/library.h"

#include <stdatomic.h>

/* Enables every kind of record but the counters. */
CUptiResult um_records_enable(void);

/* CUPTI's guide promises correlation ids only while driver calls leave records. That is dear, and
 * no version has needed it, so it waits for a call that comes without an id. */
void um_records_enable_correlation(void);

void um_records_flush(void);

/* Takes the last records. An operation with no start is then one that never ran, and no loss. */
void um_records_finish(void);

/* A launch that fails or is captured leaves no record, but hardly this many in a row. */
enum { UM_LAUNCHES_WITH_A_RECORD = 32 };
extern atomic_uint um_unanswered_launches; /* since the last buffer, up to that number */

static inline void um_records_expect_one(void) {
    if (atomic_load_explicit(&um_unanswered_launches, memory_order_relaxed) <
        UM_LAUNCHES_WITH_A_RECORD)
        um_unanswered_launches++;
}

#endif
