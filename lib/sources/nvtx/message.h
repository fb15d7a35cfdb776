/* What an NVTX call gives as a name. */
#ifndef UM_NVTX_MESSAGE_H
#define UM_NVTX_MESSAGE_H

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

struct um_nvtx_message {
    int32_t type; /* an nvtxMessageType_t */
    nvtxMessageValue_t value;
    size_t length_max; /* of ASCII text that may lack its terminator; else 0 */
};

#endif
