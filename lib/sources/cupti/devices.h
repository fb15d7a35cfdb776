/* Logs each GPU's name, UUID, memory and NUMA node. CUPTI's DEVICE records give them, but may not
 * come to a tool that the driver loaded while it was starting. The driver is then asked instead. */
#ifndef UM_CUPTI_DEVICES_H
#define UM_CUPTI_DEVICES_H

#include "lib/sources/cupti/cuda_abi.h"

/* Looks up the functions of a loaded libcuda, which may be NULL. */
void um_devices_attach(void *driver);

void um_devices_take_record(const struct um_device_record *record);

/* Call it after a flush, and outside the driver's callbacks. */
void um_devices_log_the_rest(void);

#endif
