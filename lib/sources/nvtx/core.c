#include "lib/sources/nvtx/core.h"

#include "lib/base/clock.h"
#include "lib/record/ranges.h"
#include "lib/record/string_ids.h"
#include "lib/sources/nvtx/schemas.h"

#include <stdlib.h>

/* Handles of domains and registered strings point at one of these. They are never freed, as a
 * handle may be used on any thread, at any time; equal texts share one. */
struct handle {
    struct handle *next;
    struct um_string_key key;
    char text[];
};

enum { HANDLE_BUCKETS = 4096 };
static struct handle *_Atomic handles[HANDLE_BUCKETS];

static void *handle_of(const char *text) {
    const struct um_string_key key = um_string_key_of(text);
    struct handle *_Atomic *const bucket = &handles[key.hash % HANDLE_BUCKETS];
    for (struct handle *handle = *bucket; handle; handle = handle->next) {
        if (handle->key.hash == key.hash)
            return handle;
    }
    struct um_shield shield;
    um_shield_raise(&shield);
    const int host_errno = errno;
    struct handle *const handle = malloc(sizeof *handle + key.text.length);
    errno = host_errno;
    if (handle) {
        handle->key = key;
        handle->key.text.data = memcpy(handle->text, text ? text : "", key.text.length);
        handle->next = *bucket;
        while (!atomic_compare_exchange_weak(bucket, &handle->next, handle))
            continue;
    }
    um_shield_lower(&shield);
    return handle;
}

static void *handle_of_wide(const wchar_t *wide) {
    char *const text = um_string_from_wide(wide);
    void *const handle = handle_of(text);
    free(text);
    return handle;
}

static uint32_t handle_id(const void *handle) {
    return handle ? um_string_key_id(&((const struct handle *)handle)->key) : 0;
}

uint32_t um_nvtx_message_id(int32_t type, nvtxMessageValue_t message) {
    if (type == NVTX_MESSAGE_TYPE_ASCII)
        return um_string_id(message.ascii);
    if (type == NVTX_MESSAGE_TYPE_REGISTERED)
        return handle_id(message.registered);
    char *const text =
        type == NVTX_MESSAGE_TYPE_UNICODE ? um_string_from_wide(message.unicode) : NULL;
    const uint32_t id = um_string_id(text);
    free(text);
    return id;
}

static struct um_nvtx_message message_A(const char *text) {
    return (struct um_nvtx_message){NVTX_MESSAGE_TYPE_ASCII, {.ascii = text}, 0};
}

static struct um_nvtx_message message_W(const wchar_t *text) {
    return (struct um_nvtx_message){NVTX_MESSAGE_TYPE_UNICODE, {.unicode = text}, 0};
}

static struct um_nvtx_message message_in(nvtxDomainHandle_t domain,
                                         const nvtxEventAttributes_t *attributes) {
    if (!attributes || attributes->size < sizeof *attributes)
        return (struct um_nvtx_message){0};
    if (attributes->messageType == NVTX_MESSAGE_UNKNOWN &&
        attributes->payloadType == UM_NVTX_PAYLOAD_TYPE_EXT && attributes->reserved0 > 0)
        return um_nvtx_payload_message(domain, (const void *)attributes->payload.ullValue,
                                       (size_t)attributes->reserved0);
    return (struct um_nvtx_message){attributes->messageType, attributes->message, 0};
}

static struct um_nvtx_message message_Ex(const nvtxEventAttributes_t *attributes) {
    return message_in(NULL, attributes);
}

static uint32_t name_id(struct um_nvtx_message message) {
    if (message.type != NVTX_MESSAGE_TYPE_ASCII || message.length_max == 0 ||
        strnlen(message.value.ascii, message.length_max) < message.length_max)
        return um_nvtx_message_id(message.type, message.value);
    struct um_shield shield;
    um_shield_raise(&shield);
    char *const text = strndup(message.value.ascii, message.length_max);
    const uint32_t id = um_string_id(text);
    free(text);
    um_shield_lower(&shield);
    return id;
}

static void mark(nvtxDomainHandle_t domain, struct um_nvtx_message message) {
    struct um_thread *const thread = um_enter();
    if (!thread)
        return;
    if (!thread->is_forwarding)
        UM_EMIT(thread, um_now(), MARK, mark, .thread = thread->id, .name = name_id(message),
                .domain = handle_id(domain));
    um_leave(thread);
}

static nvtxRangeId_t start(nvtxDomainHandle_t domain, struct um_nvtx_message message) {
    struct um_thread *const thread = um_enter();
    if (!thread)
        return 0;
    const uint64_t id = um_range_start(thread, UM_RANGE_NVTX, handle_id(domain), name_id(message));
    um_leave(thread);
    return id;
}

static void end(nvtxRangeId_t id) {
    struct um_thread *const thread = um_enter();
    if (!thread)
        return;
    um_range_end(thread, id);
    um_leave(thread);
}

static int push(nvtxDomainHandle_t domain, struct um_nvtx_message message) {
    struct um_thread *const thread = um_enter();
    if (!thread)
        return NVTX_NO_PUSH_POP_TRACKING;
    const int depth = um_range_push(thread, UM_RANGE_NVTX, handle_id(domain), name_id(message));
    um_leave(thread);
    return depth;
}

static int domain_pop(nvtxDomainHandle_t domain) {
    struct um_thread *const thread = um_enter();
    if (!thread)
        return NVTX_NO_PUSH_POP_TRACKING;
    const int depth = um_range_pop(thread, UM_RANGE_NVTX, handle_id(domain));
    um_leave(thread);
    return depth;
}

#define DEFINE_FORM(form, type)                    \
    static void mark_##form(type text) {           \
        mark(NULL, message_##form(text));          \
    }                                              \
    static nvtxRangeId_t start_##form(type text) { \
        return start(NULL, message_##form(text));  \
    }                                              \
    static int push_##form(type text) {            \
        return push(NULL, message_##form(text));   \
    }
DEFINE_FORM(A, const char *)
DEFINE_FORM(W, const wchar_t *)
DEFINE_FORM(Ex, const nvtxEventAttributes_t *)

static int pop(void) {
    return domain_pop(NULL);
}

static void domain_mark(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *attributes) {
    mark(domain, message_in(domain, attributes));
}

static nvtxRangeId_t domain_start(nvtxDomainHandle_t domain,
                                  const nvtxEventAttributes_t *attributes) {
    return start(domain, message_in(domain, attributes));
}

static void domain_end(nvtxDomainHandle_t domain, nvtxRangeId_t id) {
    (void)domain;
    end(id);
}

static int domain_push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *attributes) {
    return push(domain, message_in(domain, attributes));
}

static void name_thread_A(uint32_t id, const char *name) {
    struct um_thread *const thread = um_enter();
    if (!thread)
        return;
    /* Many callers pass pthread_self(), which is far above any thread id of the kernel's. */
    id = id == (uint32_t)pthread_self() ? thread->id : id;
    um_meta(UM_EVENT(um_now(), THREAD_NAME, thread_name, .thread = id, .name = um_text_of(name)));
    um_leave(thread);
}

static void name_thread_W(uint32_t id, const wchar_t *wide) {
    char *const name = um_string_from_wide(wide);
    name_thread_A(id, name);
    free(name);
}

/* The name stays after the resource is destroyed, so any handle will do as the result. */
static nvtxResourceHandle_t create_resource(nvtxDomainHandle_t domain,
                                            nvtxResourceAttributes_t *attributes) {
    (void)domain;
    const bool is_memory = attributes && attributes->size >= sizeof *attributes &&
                           attributes->identifierType == NVTX_RESOURCE_TYPE_GENERIC_POINTER;
    struct um_thread *const thread = is_memory ? um_enter() : NULL;
    if (thread) {
        const uint32_t name = um_nvtx_message_id(attributes->messageType, attributes->message);
        if (name)
            UM_EMIT(thread, um_now(), NAME, name, .thread = thread->id,
                    .address = (uint64_t)attributes->identifier.pValue, .name = name);
        um_leave(thread);
    }
    return (nvtxResourceHandle_t)handles;
}

static nvtxStringHandle_t register_A(nvtxDomainHandle_t domain, const char *text) {
    (void)domain;
    return handle_of(text);
}

static nvtxStringHandle_t register_W(nvtxDomainHandle_t domain, const wchar_t *text) {
    (void)domain;
    return handle_of_wide(text);
}

#define HOOK(id, function) [NVTX_CBID_##id] = (NvtxFunctionPointer)(function)

static const NvtxFunctionPointer core_hooks[NVTX_CBID_CORE_SIZE] = {
    HOOK(CORE_MarkEx, mark_Ex),
    HOOK(CORE_MarkA, mark_A),
    HOOK(CORE_MarkW, mark_W),
    HOOK(CORE_RangeStartEx, start_Ex),
    HOOK(CORE_RangeStartA, start_A),
    HOOK(CORE_RangeStartW, start_W),
    HOOK(CORE_RangeEnd, end),
    HOOK(CORE_RangePushEx, push_Ex),
    HOOK(CORE_RangePushA, push_A),
    HOOK(CORE_RangePushW, push_W),
    HOOK(CORE_RangePop, pop),
    HOOK(CORE_NameOsThreadA, name_thread_A),
    HOOK(CORE_NameOsThreadW, name_thread_W),
};

static const NvtxFunctionPointer domain_hooks[NVTX_CBID_CORE2_SIZE] = {
    HOOK(CORE2_DomainMarkEx, domain_mark),
    HOOK(CORE2_DomainRangeStartEx, domain_start),
    HOOK(CORE2_DomainRangeEnd, domain_end),
    HOOK(CORE2_DomainRangePushEx, domain_push),
    HOOK(CORE2_DomainRangePop, domain_pop),
    HOOK(CORE2_DomainResourceCreate, create_resource),
    HOOK(CORE2_DomainRegisterStringA, register_A),
    HOOK(CORE2_DomainRegisterStringW, register_W),
    HOOK(CORE2_DomainCreateA, handle_of),
    HOOK(CORE2_DomainCreateW, handle_of_wide),
};

static void install(const NvtxExportTableCallbacks *callbacks, NvtxCallbackModule module,
                    const NvtxFunctionPointer *hooks, unsigned count) {
    NvtxFunctionTable slots = NULL;
    unsigned slot_count = 0;
    if (!callbacks->GetModuleFunctionTable(module, &slots, &slot_count) || !slots)
        return;
    for (unsigned id = 0; id < count && id < slot_count; id++) {
        if (hooks[id] && slots[id])
            *slots[id] = hooks[id];
    }
}

void um_nvtx_core_install(const NvtxExportTableCallbacks *callbacks) {
    install(callbacks, NVTX_CB_MODULE_CORE, core_hooks, NVTX_CBID_CORE_SIZE);
    install(callbacks, NVTX_CB_MODULE_CORE2, domain_hooks, NVTX_CBID_CORE2_SIZE);
}

#define PAYLOADS const struct um_nvtx_payload *payloads, size_t count

static void mark_payload(nvtxDomainHandle_t domain, PAYLOADS) {
    mark(domain, um_nvtx_payload_message(domain, payloads, count));
}

static int push_payload(nvtxDomainHandle_t domain, PAYLOADS) {
    return push(domain, um_nvtx_payload_message(domain, payloads, count));
}

/* NCCL pops with this call after a plain push. The payload is ignored, as a range keeps its first
 * name. */
static int pop_payload(nvtxDomainHandle_t domain, PAYLOADS) {
    (void)payloads, (void)count;
    return domain_pop(domain);
}

static nvtxRangeId_t start_payload(nvtxDomainHandle_t domain, PAYLOADS) {
    return start(domain, um_nvtx_payload_message(domain, payloads, count));
}

static void end_payload(nvtxDomainHandle_t domain, nvtxRangeId_t id, PAYLOADS) {
    (void)domain, (void)payloads, (void)count;
    end(id);
}

/* Users of NVTX 3.2 emit nothing unless a tool answers this. */
static uint8_t is_domain_enabled(nvtxDomainHandle_t domain) {
    (void)domain;
    return true;
}

void um_nvtx_payload_install(intptr_t *slots) {
    slots[UM_NVTX_SCHEMA_REGISTER] = (intptr_t)um_nvtx_schema_register;
    slots[UM_NVTX_MARK_PAYLOAD] = (intptr_t)mark_payload;
    slots[UM_NVTX_PUSH_PAYLOAD] = (intptr_t)push_payload;
    slots[UM_NVTX_POP_PAYLOAD] = (intptr_t)pop_payload;
    slots[UM_NVTX_START_PAYLOAD] = (intptr_t)start_payload;
    slots[UM_NVTX_END_PAYLOAD] = (intptr_t)end_payload;
    slots[UM_NVTX_DOMAIN_IS_ENABLED] = (intptr_t)is_domain_enabled;
}
