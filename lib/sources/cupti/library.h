/* Finds and loads libcupti. It is never unloaded. */
#ifndef UM_CUPTI_LIBRARY_H
#define UM_CUPTI_LIBRARY_H

#include "lib/sources/cupti/cuda_abi.h"

#include <stdbool.h>

#define UM_CUPTI_FUNCTIONS(F)                \
    F(GetVersion)                            \
    F(GetResultString)                       \
    F(GetTimestamp)                          \
    F(GetDeviceId)                           \
    F(GetGraphNodeId)                        \
    F(Subscribe)                             \
    F(EnableCallback)                        \
    F(ActivitySetAttribute)                  \
    F(ActivityRegisterCallbacks)             \
    F(ActivityConfigureUnifiedMemoryCounter) \
    F(ActivityEnable)                        \
    F(ActivityDisable)                       \
    F(ActivityGetNextRecord)                 \
    F(ActivityGetNumDroppedRecords)          \
    F(ActivityFlushAll)

#define UM_DECLARE_CUPTI_FUNCTION(name) __typeof__(cupti##name) *(name);
struct um_cupti {
    uint32_t version;
    UM_CUPTI_FUNCTIONS(UM_DECLARE_CUPTI_FUNCTION)
    UM_DECLARE_CUPTI_FUNCTION(SetThreadIdType) /* deprecated, so it may be NULL */
};

extern struct um_cupti um_cupti;

/* Fills um_cupti and logs the versions, or notes why it could not. */
bool um_cupti_load(void);

const char *um_cupti_result_name(CUptiResult result);

#endif
