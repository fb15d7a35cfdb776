/* cudaMalloc and its relatives. Their memory never migrates, but takes room from that which does.
 */
#ifndef UM_CUPTI_DEVICE_MEMORY_H
#define UM_CUPTI_DEVICE_MEMORY_H

#include "lib/sources/cupti/driver_call.h"

/* Tracks what a successful call has allocated. Destroying `context`, which may be NULL, frees
 * it. */
void um_device_memory_begin(const struct um_driver_call *call, uint64_t address, uint64_t bytes,
                            const void *context);

/* For the entry and exit of a call that frees memory. The entry returns whether it is tracked
 * device memory. */
bool um_device_memory_free_entry(uint64_t address);
void um_device_memory_free_exit(const struct um_driver_call *call);

void um_device_memory_end_context(struct um_thread *thread, const void *context);

um_call_handler um_on_device_allocate, um_on_device_allocate_pitch, um_on_device_allocate_async;
um_call_handler um_on_handle_create, um_on_handle_release_entry, um_on_handle_release_exit;

#endif
