/* NVTX's ranges, marks and names. */
#ifndef UM_NVTX_CORE_H
#define UM_NVTX_CORE_H

#include "lib/record/thread.h"
#include "lib/sources/nvtx/message.h"

void um_nvtx_core_install(const NvtxExportTableCallbacks *callbacks);

/* The payload extension's marks and ranges, which share their stacks and ids with the others. */
void um_nvtx_payload_install(intptr_t *slots);

/* The string id of a message of any nvtxMessageType_t. */
uint32_t um_nvtx_message_id(int32_t type, nvtxMessageValue_t message);

#endif
