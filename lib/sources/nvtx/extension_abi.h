/* NVTX's extensions, whose headers older toolkits lack. Fields keep those headers' names. */
#ifndef UM_NVTX_EXTENSION_ABI_H
#define UM_NVTX_EXTENSION_ABI_H

#include "lib/sources/nvtx/message.h"

enum {
    UM_NVTX_MEMORY_MODULE = 1,
    UM_NVTX_PAYLOAD_MODULE = 2,
    UM_NVTX_MAJOR_VERSION = 1, /* the high byte of compatId */
    UM_NVTX_VIRTUAL_ADDRESS = 1,
};

enum um_nvtx_memory_slot {
    UM_NVTX_HEAP_REGISTER,
    UM_NVTX_HEAP_UNREGISTER,
    UM_NVTX_HEAP_RESET,
    UM_NVTX_REGIONS_REGISTER,
    UM_NVTX_REGIONS_RESIZE,
    UM_NVTX_REGIONS_UNREGISTER,
    UM_NVTX_REGIONS_NAME,
    UM_NVTX_MEMORY_SLOTS,
};

struct um_nvtx_segment {
    size_t segmentId, slotCount;
    intptr_t *functionSlots;
};

struct um_nvtx_module {
    uint16_t nvtxVer, structSize, moduleId, compatId;
    size_t segmentsCount;
    struct um_nvtx_segment *segments;
};

struct um_nvtx_range {
    size_t size;
    const void *ptr;
};

struct um_nvtx_heap {
    uint16_t extCompatID, structSize;
    uint32_t reserved0, usage, type;
    size_t typeSpecificDescSize;
    const struct um_nvtx_range *typeSpecificDesc;
    uint32_t category, messageType;
    nvtxMessageValue_t message;
};

struct um_nvtx_register_batch {
    uint16_t extCompatID, structSize;
    uint32_t regionType;
    const void *heap;
    size_t regionCount, regionDescElementSize;
    const void *regionDescElements;
    const void **regionHandleElementsOut;
};

/* Resizing, unregistering and naming all take this shape. */
struct um_nvtx_batch {
    uint16_t extCompatID, structSize;
    uint32_t type;
    size_t count, element_size;
    const void *elements;
};

struct um_nvtx_region_name {
    uint32_t regionRefType, nameType;
    const void *region;
    nvtxMessageValue_t name;
};

enum um_nvtx_payload_slot {
    UM_NVTX_SCHEMA_REGISTER,
    UM_NVTX_MARK_PAYLOAD = 2,
    UM_NVTX_PUSH_PAYLOAD,
    UM_NVTX_POP_PAYLOAD,
    UM_NVTX_START_PAYLOAD,
    UM_NVTX_END_PAYLOAD,
    UM_NVTX_DOMAIN_IS_ENABLED,
    UM_NVTX_PAYLOAD_SLOTS,
};

/* An event's payloadType where it points to `reserved0` payloads. */
#define UM_NVTX_PAYLOAD_TYPE_EXT ((int32_t)0xDFBD0009)
#define UM_NVTX_FIRST_DYNAMIC_SCHEMA (UINT64_C(1) << 32)

enum {
    UM_NVTX_HAS_NAME = 1 << 1, /* in a schema's fieldMask */
    UM_NVTX_HAS_ENTRIES = 3 << 4,
    UM_NVTX_HAS_ALIGNMENT = 1 << 7,
    UM_NVTX_HAS_SCHEMA_ID = 1 << 8,

    UM_NVTX_POINTER = 1 << 1, /* in an entry's flags */
    UM_NVTX_RELATIVE = 3 << 2,
    UM_NVTX_ARRAY = 7 << 4,
    UM_NVTX_FIXED_ARRAY = 1 << 4,
    UM_NVTX_TERMINATED_ARRAY = 2 << 4,
    UM_NVTX_ROLE = 3 << 10,
    UM_NVTX_EVENT_MESSAGE = 1 << 10,

    UM_NVTX_TYPE_CSTRING = 75,
    UM_NVTX_TYPE_UTF8 = 76,
    UM_NVTX_TYPE_UTF32 = 78,
    UM_NVTX_TYPE_STRING_HANDLE = 80,
};

struct um_nvtx_payload {
    uint64_t schemaId;
    size_t size; /* SIZE_MAX for unknown */
    const void *payload;
};

struct um_nvtx_entry {
    uint64_t flags, type;
    const char *name, *description;
    uint64_t arrayOrUnionDetail, offset;
    const void *semantics, *reserved;
};

struct um_nvtx_schema {
    uint64_t fieldMask;
    const char *name;
    uint64_t type, flags;
    const struct um_nvtx_entry *entries;
    size_t numEntries, payloadStaticSize, packAlign;
    uint64_t schemaId;
};

#define UM_CHECK_NVTX(ours, our_field, theirs, their_field) \
    _Static_assert(offsetof(struct ours, our_field) == offsetof(theirs, their_field), #theirs)

#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
UM_CHECK_NVTX(um_nvtx_payload, payload, nvtxPayloadData_t, payload);
UM_CHECK_NVTX(um_nvtx_entry, reserved, nvtxPayloadSchemaEntry_t, reserved);
UM_CHECK_NVTX(um_nvtx_schema, schemaId, nvtxPayloadSchemaAttr_t, schemaId);
_Static_assert(UM_NVTX_DOMAIN_IS_ENABLED == NVTX3EXT_CBID_nvtxDomainIsEnabled, "slots");
#endif

#if __has_include(<nvtx3/nvToolsExtMem.h>)
#include <nvtx3/nvToolsExtMem.h>
UM_CHECK_NVTX(um_nvtx_segment, functionSlots, nvtxExtModuleSegment_t, functionSlots);
UM_CHECK_NVTX(um_nvtx_module, segments, nvtxExtModuleInfo_t, segments);
UM_CHECK_NVTX(um_nvtx_range, ptr, nvtxMemVirtualRangeDesc_t, ptr);
UM_CHECK_NVTX(um_nvtx_heap, message, nvtxMemHeapDesc_t, message);
UM_CHECK_NVTX(um_nvtx_register_batch, regionHandleElementsOut, nvtxMemRegionsRegisterBatch_t,
              regionHandleElementsOut);
UM_CHECK_NVTX(um_nvtx_batch, elements, nvtxMemRegionsResizeBatch_t, regionDescElements);
UM_CHECK_NVTX(um_nvtx_batch, elements, nvtxMemRegionsUnregisterBatch_t, refElements);
UM_CHECK_NVTX(um_nvtx_batch, elements, nvtxMemRegionsNameBatch_t, regionElements);
UM_CHECK_NVTX(um_nvtx_region_name, name, nvtxMemRegionNameDesc_t, name);
_Static_assert(UM_NVTX_REGIONS_NAME == NVTX3EXT_CBID_nvtxMemRegionsName, "slots");
#endif

#endif
