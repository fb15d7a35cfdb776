/* Marks and ranges of NVTX's payload extension, mixed with plain ones as NCCL mixes them. */
#include "tests/hosts/host.h"

#include <nvtx3/nvToolsExtPayload.h>
#include <stdio.h>

#define MESSAGE NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE
#define TYPE(name) .type = NVTX_PAYLOAD_ENTRY_TYPE_##name
#define FIELD(name) NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_##name
#define PAYLOAD(schema, value) &(nvtxPayloadData_t){schema, sizeof(value), &(value)}, 1
#define SCHEMA(id, packing, ...)                                       \
    add_schema(id, packing, (nvtxPayloadSchemaEntry_t[]){__VA_ARGS__}, \
               sizeof((nvtxPayloadSchemaEntry_t[]){__VA_ARGS__}) /     \
                   sizeof(nvtxPayloadSchemaEntry_t))

static nvtxDomainHandle_t domain;

static uint64_t add_schema(uint64_t id, size_t packing, const nvtxPayloadSchemaEntry_t *entries,
                           size_t count) {
    const nvtxPayloadSchemaAttr_t schema = {
        .fieldMask = FIELD(NAME) | FIELD(TYPE) | FIELD(ENTRIES) | FIELD(NUM_ENTRIES) |
                     FIELD(ALIGNMENT) | (id ? FIELD(SCHEMA_ID) : 0),
        .name = "schema",
        .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
        .entries = entries,
        .numEntries = count,
        .packAlign = packing,
        .schemaId = id};
    return nvtxPayloadSchemaRegister(domain, &schema);
}

static void mark_in_each_layout(void) {
    const struct {
        uint8_t flag;
        int32_t shape[3];
        const char *text;
    } aligned = {1, {0}, "aligned"};
    const uint64_t behind_others =
        SCHEMA(0, 0, {TYPE(UINT8)},
               {NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_FIXED_SIZE, TYPE(INT32), .arrayOrUnionDetail = 3},
               {MESSAGE, TYPE(CSTRING)});
    nvtxMarkPayload(domain, PAYLOAD(behind_others, aligned));
    nvtxMarkPayload(domain, &(nvtxPayloadData_t){behind_others, 4, &aligned}, 1); /* too short */

    const struct __attribute__((packed)) {
        uint8_t flag;
        nvtxStringHandle_t text;
    } packed = {1, nvtxDomainRegisterStringA(domain, "packed")};
    nvtxMarkPayload(
        domain, PAYLOAD(SCHEMA(0, 1, {TYPE(UINT8)}, {MESSAGE, TYPE(NVTX_REGISTERED_STRING_HANDLE)}),
                        packed));

    const char embedded[] = "....fullrest";
    nvtxMarkPayload(
        domain,
        PAYLOAD(SCHEMA(0, 0, {MESSAGE, TYPE(CSTRING), .arrayOrUnionDetail = 4, .offset = 4}),
                embedded));
    nvtxMarkPayload(domain,
                    &(nvtxPayloadData_t){NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, SIZE_MAX, "plain"}, 1);
    nvtxMarkPayload(domain, PAYLOAD(NVTX_TYPE_PAYLOAD_SCHEMA_RAW, embedded));
    nvtxMarkPayload(domain, NULL, 0);
}

int main(void) {
    domain = nvtxDomainCreateA("library");
    const uint64_t named = SCHEMA(NVTX_PAYLOAD_SCHEMA_ID_STATIC_START, 0, {MESSAGE, TYPE(CSTRING)});
    struct {
        const char *text;
    } name = {"pushed"};
    nvtxEventAttributes_t event = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = "init"};
    printf("%d ", nvtxDomainIsEnabled(domain));
    printf("%d ", nvtxDomainRangePushEx(domain, &event));
    printf("%d ", nvtxRangePushPayload(domain, PAYLOAD(named, name)));
    printf("%d ", nvtxDomainRangePop(domain));
    printf("%d\n", nvtxRangePopPayload(domain, PAYLOAD(named, name)));

    name.text = "started";
    nvtxDomainRangeEnd(domain, nvtxRangeStartPayload(domain, PAYLOAD(named, name)));
    nvtxRangeEndPayload(domain, nvtxDomainRangeStartEx(domain, &event), PAYLOAD(named, name));

    name.text = "attached";
    event.messageType = NVTX_MESSAGE_UNKNOWN;
    const nvtxPayloadData_t attached = {named, sizeof name, &name};
    event.payloadType = NVTX_PAYLOAD_TYPE_EXT;
    event.payload.ullValue = (uint64_t)&attached;
    event.reserved0 = 1;
    nvtxDomainMarkEx(domain, &event);
    mark_in_each_layout();
    host_calls("solve");
}
