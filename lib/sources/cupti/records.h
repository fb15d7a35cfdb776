/* CUPTI's activity buffers, and the events made from the records in them. */
#ifndef UM_CUPTI_RECORDS_H
#define UM_CUPTI_RECORDS_H

#include "lib/sources/cupti/library.h"

#include <stdatomic.h>

/* Enables every kind of record but the counters. */
CUptiResult um_records_enable(void);

/* CUPTI's guide promises correlation ids only while records of driver calls are enabled. Those are
 * expensive and no version has needed them, so this is called only when a call comes without an
 * id. */
void um_records_enable_correlation(void);

void um_records_flush(void);

/* Takes the last records. An operation with no start time then never ran, and does not count as
 * lost. */
void um_records_finish(void);

/* A launch that fails or is captured leaves no record. Among this many, at least one should have
 * one. */
enum { UM_LAUNCHES_WITH_A_RECORD = 32 };
extern atomic_uint um_unanswered_launches; /* since the last buffer; stops at that limit */

static inline void um_records_expect_one(void) {
    if (atomic_load_explicit(&um_unanswered_launches, memory_order_relaxed) <
        UM_LAUNCHES_WITH_A_RECORD)
        um_unanswered_launches++;
}

#endif
