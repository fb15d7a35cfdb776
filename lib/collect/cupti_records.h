/* CUPTI's activity buffers, and the events made from the records in them. */
#ifndef UM_COLLECT_CUPTI_RECORDS_H
#define UM_COLLECT_CUPTI_RECORDS_H

#include "lib/collect/cupti_library.h"

/* Enables every kind of record but the counters. */
CUptiResult um_records_enable(void);

void um_records_count_dropped(void);

/* From now on, an operation with no start is one that never ran, and no loss. */
void um_records_expect_unfinished(void);

#endif
