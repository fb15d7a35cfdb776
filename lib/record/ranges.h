/* Pushes, pops, starts and ends of ranges, for NVTX and Kokkos alike. When the memory cap drops the
 * beginning of a range, its end is dropped too. A range named by --capture-region holds the window
 * open. */
#ifndef UM_RECORD_RANGES_H
#define UM_RECORD_RANGES_H

#include "lib/record/thread.h"

/* These return the range's depth in its kind and domain, from 0; -1 if nothing was open. */
int um_range_push(struct um_thread *thread, enum um_range_kind kind, uint32_t domain,
                  uint32_t name);
int um_range_pop(struct um_thread *thread, enum um_range_kind kind, uint32_t domain);

/* An id that um_range_end ignores. */
#define UM_RANGE_UNRECORDED UINT64_MAX

uint64_t um_range_start(struct um_thread *thread, enum um_range_kind kind, uint32_t domain,
                        uint32_t name);
void um_range_end(struct um_thread *thread, uint64_t id);

void um_ranges_forget(void);

#endif
