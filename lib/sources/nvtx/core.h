/* NVTX's ranges, marks and names. */
#ifndef UM_NVTX_CORE_H
#define UM_NVTX_CORE_H

#include "lib/record/thread.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

void um_nvtx_core_install(const NvtxExportTableCallbacks *callbacks);

/* The string id of a message of any nvtxMessageType_t. */
uint32_t um_nvtx_message_id(int32_t type, nvtxMessageValue_t message);

#endif
