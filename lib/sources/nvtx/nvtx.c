#include "lib/sources/nvtx/nvtx.h"

#include "lib/sources/nvtx/core.h"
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

/* Other slots stay empty, and do nothing. */
bool um_nvtx_attach_extension(const struct um_nvtx_module *module) {
    if (is_module(module, UM_NVTX_PAYLOAD_MODULE, UM_NVTX_PAYLOAD_SLOTS))
        um_nvtx_payload_install(module->segments->functionSlots);
    else if (is_module(module, UM_NVTX_MEMORY_MODULE, UM_NVTX_MEMORY_SLOTS))
        um_nvtx_memory_install(module->segments->functionSlots);
    else
        return false;
    return true;
}
