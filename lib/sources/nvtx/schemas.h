/* Finds the name of a mark or range among its payloads, whose layouts the program registers. */
#ifndef UM_NVTX_SCHEMAS_H
#define UM_NVTX_SCHEMAS_H

#include "lib/sources/nvtx/extension_abi.h"

/* Returns the schema's id, or 0 for a failure. */
uint64_t um_nvtx_schema_register(nvtxDomainHandle_t domain, const struct um_nvtx_schema *schema);

/* The entry that is flagged as the message. Without one, a payload that is just a string, or else
 * the name of a schema. It lasts as long as the payloads do. */
struct um_nvtx_message um_nvtx_payload_message(nvtxDomainHandle_t domain,
                                               const struct um_nvtx_payload *payloads,
                                               size_t count);

#endif
