#include "lib/sources/nvtx/nvtx.h"

#include "lib/sources/nvtx/extension_abi.h"
#include "lib/sources/nvtx/memory.h"

const struct um_source um_nvtx_source = {.forget = um_nvtx_memory_forget};

bool um_nvtx_attach(NvtxGetExportTableFunc_t get_export_table) {
    const NvtxExportTableCallbacks *const callbacks = get_export_table(NVTX_ETID_CALLBACKS);
    if (!callbacks || callbacks->struct_size < sizeof *callbacks)
        return false;
    um_nvtx_core_install(callbacks);
    return true;
}

static bool is_module(const struct um_nvtx_module *module, uint16_t id, size_t slots) {
    return module && module->moduleId == id && module->compatId >> 8 == UM_NVTX_MAJOR_VERSION &&
           module->segmentsCount > 0 && module->segments->slotCount >= slots;
}

/* Users of NVTX 3.2 emit nothing unless a tool answers this. */
static uint8_t is_domain_enabled(nvtxDomainHandle_t domain) {
    (void)domain;
    return true;
}

/* Other slots stay empty, and do nothing. */
bool um_nvtx_attach_extension(const struct um_nvtx_module *module) {
    if (is_module(module, UM_NVTX_PAYLOAD_MODULE, UM_NVTX_DOMAIN_IS_ENABLED + 1))
        module->segments->functionSlots[UM_NVTX_DOMAIN_IS_ENABLED] = (intptr_t)is_domain_enabled;
    if (!is_module(module, UM_NVTX_MEMORY_MODULE, UM_NVTX_MEMORY_SLOTS))
        return false;
    um_nvtx_memory_install(module->segments->functionSlots);
    return true;
}
