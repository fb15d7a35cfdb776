/* Knows whether work that was launched inside a window may still run, without asking the driver:
 * a query could end a stream capture, and a wait would change the program.
 *
 * A stream's work is over once the record of its last launch has come, or that of a later launch,
 * or once the program has waited for it. Where none of these happens, the counters stay on. */
#ifndef UM_CUPTI_WINDOW_WORK_H
#define UM_CUPTI_WINDOW_WORK_H

#include "lib/sources/cupti/driver_call.h"

/* How many operation records a call leaves. */
enum um_work_records { UM_NO_RECORD, UM_ONE_RECORD, UM_SEVERAL_RECORDS };

void um_window_work_add(const struct um_driver_call *call, uint64_t queue,
                        enum um_work_records records);
void um_window_work_see_record(uint32_t correlation);

/* Around a wait of the calling thread, for one queue or else for a whole context. */
void um_window_work_begin_wait(void);
void um_window_work_end_wait(uint64_t queue, const void *context);

/* Call it when a stream is destroyed. Its work goes on, but a new stream may get its handle. */
void um_window_work_forget_queue(uint64_t queue);

bool um_window_work_is_pending(void);

#endif
