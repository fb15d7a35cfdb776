/* What the program says through NVTX. */
#ifndef UM_NVTX_NVTX_H
#define UM_NVTX_NVTX_H

#include "lib/sources/source.h"

#include <stdbool.h>
#include <stdint.h>

struct um_nvtx_module;

extern const struct um_source um_nvtx_source;

/* These install our hooks in one binary's NVTX tables, and return whether any were installed. That
 * is done even while nothing is recorded, as handles pass between binaries. */
bool um_nvtx_attach(const void *(*get_export_table)(uint32_t id));
bool um_nvtx_attach_extension(const struct um_nvtx_module *module);

#endif
