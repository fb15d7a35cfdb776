#include "lib/sources/cupti/records.h"

#include "lib/base/clock.h"
#include "lib/format/counter.h"
#include "lib/record/loss.h"
#include "lib/record/string_ids.h"
#include "lib/record/window.h"
#include "lib/sources/cupti/counters.h"
#include "lib/sources/cupti/devices.h"
#include "lib/sources/cupti/pools.h"
#include "lib/sources/cupti/refusals.h"
#include "lib/sources/cupti/window_work.h"

#include <sys/mman.h>

enum { BUFFER_BYTES = 1 << 20, SPARE_BUFFERS = 4 };

static uint8_t *_Atomic spare_buffers[SPARE_BUFFERS];
static atomic_bool expects_unfinished, expects_kernels;
static _Atomic uint64_t buffer_count;

atomic_uint um_unanswered_launches;

static void take_counter(struct um_thread *thread, const struct um_cupti_counter_record *record) {
    const CUpti_ActivityUnifiedMemoryCounter2 *const r = &record->base;
    um_counters_see_use();
    if (um_window_excludes(r->start, r->start))
        return;
    const bool has_processors = um_cupti.version >= UM_CUPTI_WITH_PROCESSORS;
    const struct um_counter_record counter = {.kind = r->counterKind,
                                              .value = r->value,
                                              .start = r->start,
                                              .end = r->end,
                                              .address = r->address,
                                              .source_id = r->srcId,
                                              .destination_id = r->dstId,
                                              .flags = r->flags,
                                              .processors =
                                                  has_processors ? record->processors[0] : 0};
    struct um_event *const event = um_queue_reserve(thread->queue, UM_EVENT_OTHER_COUNTER);
    if (event) {
        um_counter_event(&counter, event);
        um_queue_commit(thread->queue, event);
    }
}

static void take_operation(struct um_thread *thread, uint64_t start, uint64_t end,
                           struct um_operation operation) {
    if (start == 0) {
        um_loss(UM_LOSS_CUPTI, !expects_unfinished);
        return;
    }
    operation.is_unfinished = end == 0;
    end = end ? end : um_now();
    um_window_work_see_record(operation.correlation);
    if (um_window_excludes(start, end))
        return;
    operation.duration = end > start ? end - start : 0;
    um_put_operation(thread, start, operation);
}

/* Every later version of these structs only adds fields. */
#define TAKE_OPERATION(type, kind_, ...)                                      \
    do {                                                                      \
        const type *const r = (const void *)record;                           \
        take_operation(thread, r->start, r->end,                              \
                       (struct um_operation){.correlation = r->correlationId, \
                                             __VA_ARGS__,                     \
                                             .stream = r->streamId,           \
                                             .kind = (kind_),                 \
                                             .device = r->deviceId});         \
    } while (0)

/* A launch that a library makes outside any public call, for which no callback comes. */
static void take_internal_launch(struct um_thread *thread, const CUpti_ActivityAPI *record) {
    if (record->start != 0 && !um_window_excludes(record->start, record->start))
        UM_EMIT(thread, record->start, LAUNCH, launch, .thread = record->threadId,
                .correlation = record->correlationId);
}

static void take_record(struct um_thread *thread, const CUpti_Activity *record) {
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        take_counter(thread, (const void *)record);
        break;
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        TAKE_OPERATION(
            CUpti_ActivityKernel9, UM_OPERATION_KERNEL, .name = um_string_id(r->name),
            .node = um_node_number(r->graphNodeId),
            .blocks = um_blocks_of((uint32_t)r->gridX, (uint32_t)r->gridY, (uint32_t)r->gridZ));
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        TAKE_OPERATION(CUpti_ActivityMemset4, UM_OPERATION_MEMSET, .bytes = 0);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        TAKE_OPERATION(CUpti_ActivityMemcpy5, UM_OPERATION_MEMCPY, .bytes = r->bytes,
                       .source = r->srcKind, .destination = r->dstKind);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        TAKE_OPERATION(CUpti_ActivityMemcpyPtoP4, UM_OPERATION_MEMCPY, .bytes = r->bytes);
        break;
    case CUPTI_ACTIVITY_KIND_INTERNAL_LAUNCH_API:
        take_internal_launch(thread, (const void *)record);
        break;
    case CUPTI_ACTIVITY_KIND_MEMORY2:
        um_pools_take_record(thread, (const void *)record);
        break;
    case CUPTI_ACTIVITY_KIND_DEVICE:
        um_devices_take_record((const void *)record);
        break;
    default:
        break;
    }
}

static void CUPTIAPI give_buffer(uint8_t **buffer, size_t *size, size_t *max_records) {
    const int host_errno = errno;
    *buffer = NULL;
    for (size_t i = 0; i < SPARE_BUFFERS && !*buffer; i++)
        *buffer = atomic_exchange(&spare_buffers[i], NULL);
    /* Not from malloc, which a signal handler may have interrupted. NORESERVE keeps the kernel from
     * merging the buffer with a program's mapping, whose counts in numa_maps it would distort. */
    if (!*buffer) {
        void *const pages = mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        *buffer = pages == MAP_FAILED ? NULL : pages;
    }
    *size = *buffer ? BUFFER_BYTES : 0;
    *max_records = 0;
    errno = host_errno;
}

static void count_dropped(void) {
    size_t count = 0;
    if (um_cupti.ActivityGetNumDroppedRecords(NULL, 0, &count) == CUPTI_SUCCESS)
        um_loss(UM_LOSS_CUPTI, count);
}

/* Runs on any thread. The strings in the records are valid only until it returns. */
static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t valid_size) {
    (void)context, (void)stream;
    buffer_count++;
    um_helper_progress++;
    um_unanswered_launches = 0;
    const int host_errno = errno;
    struct um_thread *const thread = buffer && valid_size ? um_enter() : NULL;
    if (thread) {
        CUpti_Activity *record = NULL;
        CUptiResult result;
        while ((result = um_cupti.ActivityGetNextRecord(buffer, valid_size, &record)) ==
               CUPTI_SUCCESS)
            take_record(thread, record);
        um_loss(UM_LOSS_CUPTI, result != CUPTI_ERROR_MAX_LIMIT_REACHED);
        count_dropped();
        um_leave(thread);
    } else if (valid_size) {
        um_loss(UM_LOSS_CUPTI, 1);
    }
    for (size_t i = 0; i < SPARE_BUFFERS && buffer; i++)
        buffer = atomic_exchange(&spare_buffers[i], buffer);
    if (buffer && size == BUFFER_BYTES)
        munmap(buffer, BUFFER_BYTES);
    errno = host_errno;
}

static void flush(uint32_t flags) {
    const CUptiResult result = um_cupti.ActivityFlushAll(flags);
    if (result != CUPTI_SUCCESS && result != CUPTI_ERROR_NOT_INITIALIZED) /* after a fatal error */
        um_refusal_note_error(result, "a flush failed");
    count_dropped();
}

void um_records_flush(void) {
    flush(0);
}

void um_records_enable_correlation(void) {
    static atomic_bool was_tried;
    if (!atomic_exchange(&was_tried, true))
        um_cupti.ActivityEnable(CUPTI_ACTIVITY_KIND_DRIVER);
}

/* Another tool can replace our buffer callbacks without CUPTI telling us. We notice that here, when
 * there were launches but the last flush brings no buffer. */
void um_records_finish(void) {
    expects_unfinished = true;
    const uint64_t buffers = buffer_count;
    const bool is_buffer_due =
        expects_kernels && um_unanswered_launches >= (buffers ? UM_LAUNCHES_WITH_A_RECORD : 1);
    flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    if (is_buffer_due && buffer_count == buffers)
        um_note_and_warn(UM_NOTE_TRUNCATED,
                         "CUPTI stopped handing over records while launches went on. Another tool, "
                         "such as PyTorch's profiler, Caliper or TAU, has probably taken them. Run "
                         "without it.");
}

static bool enable(CUpti_ActivityKind kind, const char *what) {
    const CUptiResult result = um_cupti.ActivityEnable(kind);
    if (result != CUPTI_SUCCESS)
        um_note(UM_NOTE_NOT_RECORDED, "CUPTI refused to record %s (%s). See um-record --check.",
                what, um_cupti_result_name(result));
    return result == CUPTI_SUCCESS;
}

CUptiResult um_records_enable(void) {
    /* Give each thread its own buffer, so that one thread's long kernel holds back no other's
     * records. */
    uint8_t is_on = true;
    if (um_cupti.version >= UM_CUPTI_WITH_SAFE_THREAD_BUFFERS)
        um_cupti.ActivitySetAttribute((CUpti_ActivityAttribute)UM_ATTRIBUTE_PER_THREAD_BUFFERS,
                                      &(size_t){sizeof is_on}, &is_on);
    const CUptiResult result = um_cupti.ActivityRegisterCallbacks(give_buffer, take_buffer);
    if (result != CUPTI_SUCCESS)
        return result;
    um_cupti.ActivityEnable(CUPTI_ACTIVITY_KIND_DEVICE); /* may fail; the driver is then asked */
    enable(CUPTI_ACTIVITY_KIND_MEMORY2, "__managed__ variables");
    enable(CUPTI_ACTIVITY_KIND_MEMSET, "memsets");
    enable(CUPTI_ACTIVITY_KIND_MEMCPY, "memcpys");
    um_cupti.ActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY2); /* between GPUs */
    if (um_cupti.SetThreadIdType &&
        um_cupti.SetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM) == CUPTI_SUCCESS)
        enable(CUPTI_ACTIVITY_KIND_INTERNAL_LAUNCH_API, "the launches inside libraries");
    expects_kernels = enable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, "kernels");
    if (expects_kernels)
        um_coverage(0, UM_FEATURE_OPERATIONS);
    return CUPTI_SUCCESS;
}
