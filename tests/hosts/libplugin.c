/* Built twice, with different names and the same code. Each copy has its own instance of NVTX. */
#include <nvtx3/nvToolsExt.h>

#ifndef PLUGIN_NAME
#define PLUGIN_NAME "plugin"
#endif

void plugin_run(void (*work)(const char *name)) {
    nvtxRangePushA(PLUGIN_NAME);
    work("called back");
    nvtxRangePop();
}
