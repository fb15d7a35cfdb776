/* NVTX's functions, once for all workloads. As inline functions, they take four times as long to
 * compile as a workload does. */
#define NVTX_EXPORT_API
#include <nvtx3/nvToolsExt.h>
