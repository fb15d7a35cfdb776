#include "tests/sim/cupti/cupti_state.h"
#include "tests/sim/driver/ledger.h"

#include <string.h>
#include <unistd.h>

enum { JUNK = 0xa5 };

union any_record {
    CUpti_Activity header;
    CUpti_ActivityUnifiedMemoryCounter3 counter;
    CUpti_ActivityKernel10 kernel;
    CUpti_ActivityMemory4 memory;
    CUpti_ActivityMemcpy6 copy;
    CUpti_ActivityMemcpyPtoP4 peer_copy;
    CUpti_ActivityAPI call;
    CUpti_ActivityMemset4 fill;
    CUpti_ActivityDevice5 device;
    uint8_t largest[256];
};

size_t sim_record_bytes(CUpti_ActivityKind kind) {
    const struct sim_release *release = sim_settings()->release;
    switch (kind) {
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        return release->counter_bytes;
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return release->kernel_bytes;
    case CUPTI_ACTIVITY_KIND_MEMORY2:
        return release->memory_bytes;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        return release->memcpy_bytes;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return sizeof(CUpti_ActivityMemcpyPtoP4);
    case CUPTI_ACTIVITY_KIND_INTERNAL_LAUNCH_API:
        return sizeof(CUpti_ActivityAPI);
    case CUPTI_ACTIVITY_KIND_MEMSET:
        return sizeof(CUpti_ActivityMemset4);
    case CUPTI_ACTIVITY_KIND_DEVICE:
        return release->device_bytes;
    default:
        return 0;
    }
}

static uint32_t cpu_id, process_id;
static _Atomic bool has_system_thread_ids;

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
    has_system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    return sim_cupti_check();
}

__attribute__((constructor)) static void read_ids(void) {
    cpu_id = (uint32_t)sim_number("SIM_CPU_ID", -1);
    process_id = (uint32_t)getpid();
}

static uint32_t id_of(uint32_t device) {
    return device == UINT32_MAX ? cpu_id : device;
}

static uint64_t on_gpu_clock(uint64_t time) {
    return time ? time + (uint64_t)sim_settings()->clock_skew : 0;
}

static void encode_counter(const struct sim_record *record,
                           CUpti_ActivityUnifiedMemoryCounter3 *counter) {
    counter->counterKind = record->subkind;
    counter->start = record->subkind == SIM_COUNTER(CPU_PAGE_FAULT_COUNT)
                         ? record->start
                         : on_gpu_clock(record->start);
    counter->address = record->address;
    counter->processId = process_id;
    counter->flags = record->flags;
    if (record->subkind != SIM_COUNTER(THROTTLING))
        counter->value = record->value;
    if (record->subkind != SIM_COUNTER(CPU_PAGE_FAULT_COUNT) &&
        record->subkind != SIM_COUNTER(THRASHING) && record->subkind != SIM_COUNTER(REMOTE_MAP))
        counter->end = on_gpu_clock(record->end);
    switch (record->subkind) {
    case SIM_COUNTER(BYTES_TRANSFER_HTOD):
        counter->srcId = cpu_id;
        counter->dstId = record->device;
        break;
    case SIM_COUNTER(BYTES_TRANSFER_DTOH):
        counter->srcId = record->device;
        counter->dstId = cpu_id;
        break;
    case SIM_COUNTER(CPU_PAGE_FAULT_COUNT):
        break;
    case SIM_COUNTER(GPU_PAGE_FAULT):
    case SIM_COUNTER(THROTTLING):
        counter->srcId = id_of(record->device);
        break;
    case SIM_COUNTER(THRASHING):
        counter->srcId = record->peer;
        memset(counter->processors, 0, sizeof counter->processors);
        counter->processors[0] = record->peer;
        break;
    default:
        counter->srcId = id_of(record->peer);
        counter->dstId = id_of(record->device);
    }
}

static uint32_t correlation_of(const struct sim_record *record) {
    return sim_has_correlation_ids() ? record->correlation : 0;
}

#define ENCODE_OPERATION(target, record)                     \
    do {                                                     \
        (target).start = on_gpu_clock((record)->start);      \
        (target).end = on_gpu_clock((record)->end);          \
        (target).deviceId = (record)->device;                \
        (target).contextId = (record)->device + 1;           \
        (target).streamId = (record)->stream;                \
        (target).correlationId = correlation_of(record);     \
        (target).graphId = (uint32_t)((record)->node >> 32); \
        (target).graphNodeId = (record)->node;               \
    } while (0)

static void encode_memory(const struct sim_record *record, CUpti_ActivityMemory4 *memory) {
    memory->memoryOperationType = record->flags;
    memory->memoryKind = record->subkind;
    memory->correlationId = correlation_of(record);
    memory->address = record->address;
    memory->bytes = record->value;
    memory->timestamp = record->start;
    memory->PC = 0;
    memory->processId = process_id;
    memory->deviceId = record->device;
    memory->name = record->name;
    memory->isAsync = record->is_async;
}

static void encode_device(const struct sim_record *record, CUpti_ActivityDevice5 *device) {
    const struct sim_settings *settings = sim_settings();
    device->id = record->device;
    device->name = record->name;
    device->globalMemorySize = settings->gpu_bytes;
    device->computeCapabilityMajor = (uint32_t)settings->capability / 10;
    device->computeCapabilityMinor = (uint32_t)settings->capability % 10;
    device->isCudaVisible = 1;
    device->isMigEnabled = 0;
    device->isNumaNode = settings->numa_node >= 0;
    device->numaId = (uint32_t)settings->numa_node;
    sim_device_uuid((int)record->device, device->uuid.bytes);
}

void sim_record_encode(const struct sim_record *record, uint8_t *destination) {
    union any_record any;
    memset(&any, JUNK, sizeof any);
    any.header.kind = record->kind;
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        encode_counter(record, &any.counter);
        break;
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        ENCODE_OPERATION(any.kernel, record);
        any.kernel.name = record->name;
        any.kernel.gridX = (int32_t)record->value;
        any.kernel.gridY = any.kernel.gridZ = 1;
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        ENCODE_OPERATION(any.copy, record);
        any.copy.copyKind = (uint8_t)record->subkind;
        any.copy.bytes = record->value;
        any.copy.srcKind = (uint8_t)(record->flags >> 8);
        any.copy.dstKind = (uint8_t)record->flags;
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        ENCODE_OPERATION(any.peer_copy, record);
        any.peer_copy.bytes = record->value;
        break;
    case CUPTI_ACTIVITY_KIND_INTERNAL_LAUNCH_API:
        any.call.start = any.call.end = record->start;
        any.call.correlationId = correlation_of(record);
        any.call.threadId = has_system_thread_ids ? record->peer : ~record->peer;
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        ENCODE_OPERATION(any.fill, record);
        any.fill.bytes = record->value;
        break;
    case CUPTI_ACTIVITY_KIND_MEMORY2:
        encode_memory(record, &any.memory);
        break;
    default:
        encode_device(record, &any.device);
    }
    memcpy(destination, &any, sim_record_bytes(record->kind));
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t valid_bytes,
                                       CUpti_Activity **record) {
    sim_cupti_check();
    if (!buffer || !record)
        return CUPTI_ERROR_INVALID_PARAMETER;
    uint8_t *next = *record ? (uint8_t *)*record + sim_record_bytes((*record)->kind) : buffer;
    if (next >= buffer + valid_bytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return sim_record_bytes((*record)->kind) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_KIND;
}
