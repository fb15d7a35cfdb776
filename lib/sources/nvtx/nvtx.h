/* What NVTX's core and its memory extension share. */
#ifndef UM_NVTX_NVTX_H
#define UM_NVTX_NVTX_H

#include "lib/record/thread.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

/* The string id of a message of any nvtxMessageType_t. */
uint32_t um_nvtx_message_id(struct um_thread *thread, int32_t type, nvtxMessageValue_t message);

void um_nvtx_memory_forget(void);

#endif
