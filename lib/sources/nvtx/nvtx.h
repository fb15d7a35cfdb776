/* What the program says through NVTX. */
#ifndef UM_NVTX_NVTX_H
#define UM_NVTX_NVTX_H

#include "lib/sources/source.h"

#include <stdbool.h>
#include <stdint.h>

struct um_nvtx_module;

extern const struct um_source um_nvtx_source;

/* These fill the tables of one binary, and say whether it has anything for us to record. The hooks
 * go in even while nothing is recorded, as handles pass between binaries. */
bool um_nvtx_attach(const void *(*get_export_table)(uint32_t id));
bool um_nvtx_attach_extension(const struct um_nvtx_module *module);

#endif
