#include "lib/sources/nvtx/schemas.h"

#include "lib/base/host.h"
#include "lib/base/shield.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Where a payload holds a string. */
struct string_place {
    int32_t type; /* an nvtxMessageType_t; 0 for none */
    bool is_pointer;
    size_t offset, length_max;
};

/* Never freed, as an id may be used on any thread, at any time. */
struct schema {
    struct schema *next;
    nvtxDomainHandle_t domain;
    uint64_t id;
    struct string_place message;
    char name[];
};

enum { BUCKETS = 256 };
static struct schema *_Atomic schemas[BUCKETS];
static _Atomic uint64_t next_id = UM_NVTX_FIRST_DYNAMIC_SCHEMA;

static bool is_narrow_string(uint64_t type) {
    return type == UM_NVTX_TYPE_CSTRING || type == UM_NVTX_TYPE_UTF8;
}

/* A string with no length and no terminator flag is a plain `char *`. */
static bool is_pointer(const struct um_nvtx_entry *entry) {
    const bool is_string = entry->type >= UM_NVTX_TYPE_CSTRING && entry->type <= UM_NVTX_TYPE_UTF32;
    return entry->flags & UM_NVTX_POINTER || entry->type == UM_NVTX_TYPE_STRING_HANDLE ||
           (is_string && !(entry->flags & UM_NVTX_ARRAY) && entry->arrayOrUnionDetail == 0);
}

/* The size, and so the alignment, of one element; 0 for a nested schema or an unknown type. */
static size_t element_size(const struct um_nvtx_entry *entry) {
    /* clang-format off */
    static const uint8_t sizes[] = {
        [1] = 1, 1, 2, 2, 4, 4, 8, 8, 8, 8,  /* char to unsigned long long */
        [11] = 1, 1, 2, 2, 4, 4, 8, 8,       /* int8_t to uint64_t */
        [19] = 4, 8, 16, 8, 8, 4, 1, 2, 4,   /* floating point, size, address, characters */
        [32] = 1, 16, 16,                    /* a byte, 128-bit integers */
        [42] = 2, 4, 8, 16, [50] = 2, [52] = 4,
        [68] = 4, 4, 8, 4, 8, 4, 8,          /* category, colour, scope, process and thread */
        [UM_NVTX_TYPE_CSTRING] = 1, 1, 2, 4};
    /* clang-format on */
    if (entry->flags & UM_NVTX_RELATIVE)
        return 0;
    if (is_pointer(entry))
        return sizeof(void *);
    return entry->type < sizeof sizes ? sizes[entry->type] : 0;
}

/* The size of the whole entry, or 0 if it varies from payload to payload. */
static size_t entry_size(const struct um_nvtx_entry *entry) {
    const uint64_t array = entry->flags & UM_NVTX_ARRAY;
    if (is_pointer(entry))
        return element_size(entry);
    if (array != 0 && array != UM_NVTX_FIXED_ARRAY)
        return 0;
    const bool has_length = array || entry->type >= UM_NVTX_TYPE_CSTRING;
    return element_size(entry) * (has_length ? entry->arrayOrUnionDetail : 1);
}

static struct string_place place_of(const struct um_nvtx_entry *entry, size_t offset) {
    const uint64_t array = entry->flags & UM_NVTX_ARRAY;
    const uint64_t length = entry->arrayOrUnionDetail;
    struct string_place place = {0, is_pointer(entry), offset, length};
    if (array > UM_NVTX_TERMINATED_ARRAY || entry->flags & UM_NVTX_RELATIVE)
        return place;
    if (is_narrow_string(entry->type))
        place.type = NVTX_MESSAGE_TYPE_ASCII;
    else if (entry->type == UM_NVTX_TYPE_UTF32 && place.is_pointer && length == 0)
        place.type = NVTX_MESSAGE_TYPE_UNICODE;
    else if (entry->type == UM_NVTX_TYPE_STRING_HANDLE && !array &&
             !(entry->flags & UM_NVTX_POINTER))
        place.type = NVTX_MESSAGE_TYPE_REGISTERED;
    return place;
}

/* An entry without an offset follows the one before it, aligned as a compiler would. */
static struct string_place find_message(const struct um_nvtx_schema *schema) {
    const size_t packing = schema->fieldMask & UM_NVTX_HAS_ALIGNMENT ? schema->packAlign : 0;
    const bool has_entries =
        (schema->fieldMask & UM_NVTX_HAS_ENTRIES) == UM_NVTX_HAS_ENTRIES && schema->entries;
    size_t end = 0;
    bool is_end_known = true;
    for (size_t i = 0; has_entries && i < schema->numEntries; i++) {
        const struct um_nvtx_entry *const entry = &schema->entries[i];
        const size_t natural = element_size(entry);
        const size_t alignment = packing && packing < natural ? packing : natural;
        const bool is_placed = entry->offset || (is_end_known && alignment);
        const size_t offset = entry->offset || !is_placed
                                  ? entry->offset
                                  : (end + alignment - 1) / alignment * alignment;
        if ((entry->flags & UM_NVTX_ROLE) == UM_NVTX_EVENT_MESSAGE && is_placed)
            return place_of(entry, offset);
        end = offset + entry_size(entry);
        is_end_known = is_placed && end > offset;
    }
    return (struct string_place){0};
}

static const struct schema *find(nvtxDomainHandle_t domain, uint64_t id) {
    const struct schema *schema = schemas[id % BUCKETS];
    while (schema && (schema->id != id || schema->domain != domain))
        schema = schema->next;
    return schema;
}

uint64_t um_nvtx_schema_register(nvtxDomainHandle_t domain, const struct um_nvtx_schema *given) {
    if (!given)
        return 0;
    const bool has_id = given->fieldMask & UM_NVTX_HAS_SCHEMA_ID && given->schemaId;
    const uint64_t id = has_id ? given->schemaId : next_id++;
    const char *const name = given->fieldMask & UM_NVTX_HAS_NAME && given->name ? given->name : "";
    if (find(domain, id))
        return id;
    const struct um_host_state host = um_host_save();
    struct um_shield shield;
    um_shield_raise(&shield);
    struct schema *const schema = malloc(sizeof *schema + strlen(name) + 1);
    if (schema) {
        struct schema *_Atomic *const bucket = &schemas[id % BUCKETS];
        *schema = (struct schema){*bucket, domain, id, find_message(given)};
        memcpy(schema->name, name, strlen(name) + 1);
        while (!atomic_compare_exchange_weak(bucket, &schema->next, schema))
            continue;
    }
    um_shield_lower(&shield);
    um_host_restore(host);
    return schema ? id : 0;
}

static struct um_nvtx_message read_string(const struct um_nvtx_payload *payload,
                                          struct string_place place) {
    const size_t room = payload->size > place.offset ? payload->size - place.offset : 0;
    if (!place.type || !payload->payload || room < (place.is_pointer ? sizeof(void *) : 1))
        return (struct um_nvtx_message){0};
    const char *const field = (const char *)payload->payload + place.offset;
    struct um_nvtx_message message = {place.type, {.ascii = field}, place.length_max};
    if (place.is_pointer)
        memcpy(&message.value, field, sizeof message.value);
    else if (place.length_max == 0 || room < place.length_max)
        message.length_max = room;
    return message.value.ascii ? message : (struct um_nvtx_message){0};
}

/* A payload can have a predefined type in place of a schema. */
static struct string_place place_in_plain(uint64_t type) {
    if (type == UM_NVTX_TYPE_STRING_HANDLE)
        return (struct string_place){NVTX_MESSAGE_TYPE_REGISTERED, .is_pointer = true};
    return (struct string_place){.type = is_narrow_string(type) ? NVTX_MESSAGE_TYPE_ASCII : 0};
}

struct um_nvtx_message um_nvtx_payload_message(nvtxDomainHandle_t domain,
                                               const struct um_nvtx_payload *payloads,
                                               size_t count) {
    struct um_nvtx_message plain = {0}, of_schema = {0};
    for (size_t i = 0; payloads && i < count; i++) {
        const struct schema *const schema = find(domain, payloads[i].schemaId);
        const struct um_nvtx_message message = read_string(
            &payloads[i], schema ? schema->message : place_in_plain(payloads[i].schemaId));
        if (schema && message.type)
            return message;
        plain = plain.type ? plain : message;
        if (schema && *schema->name && !of_schema.type)
            of_schema =
                (struct um_nvtx_message){NVTX_MESSAGE_TYPE_ASCII, {.ascii = schema->name}, 0};
    }
    return plain.type ? plain : of_schema;
}
