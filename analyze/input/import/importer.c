#include "analyze/input/import/importer.h"

#include "analyze/base/buffer.h"
#include "analyze/base/scratch.h"
#include "analyze/base/strings.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BATCH_SIZE = 1 << 14, SMALL_PAGE = 4 << 10, GRACE_PAGE = 64 << 10 };

static bool write_block(void *context, const uint8_t *bytes, size_t size) {
    struct import_process *const process = context;
    for (size_t done = 0; done < size && !process->write_error;) {
        const ssize_t written = write(process->file, bytes + done, size - done);
        if (written < 0)
            process->write_error = errno;
        done += (size_t)written;
    }
    return !process->write_error;
}

struct import_process *importer_process(struct importer *importer, uint64_t key, uint32_t pid) {
    if (importer->last_process && importer->last_process->key == key)
        return importer->last_process;
    for (size_t i = 0; i < importer->processes.count; i++) {
        if (importer->processes.items[i]->key == key)
            return importer->last_process = importer->processes.items[i];
    }
    struct import_process *const process = allocate(1, sizeof *process);
    *process = (struct import_process){
        .key = key,
        .pid = pid,
        .rank = -1,
        .clock = importer->clock,
        .features = UM_FEATURE_CUDA | UM_FEATURE_CONTEXT,
        .first_time = UINT64_MAX,
        .first_allocation = UINT64_MAX,
        .is_sorted = true,
        .file = scratch_open(),
    };
    process->write_error = process->file < 0 ? errno : 0;
    process->writer = um_log_writer_create(write_block, process, importer->options->level);
    if (!process->writer && !process->write_error)
        process->write_error = ENOMEM;
    VECTOR_PUSH(&importer->processes, process);
    return importer->last_process = process;
}

void importer_load_strings(struct importer *importer, const char *table, const char *columns) {
    sqlite3_stmt *const rows = database_select(&importer->database, table, columns, "");
    while (database_next(&importer->database, rows))
        map_put_number(&importer->string_ids, column_u64(rows, 0),
                       interner_add(&importer->string_texts, column_string(rows, 1)));
}

const char *importer_text(const struct importer *importer, uint64_t database_id) {
    const uint32_t id = (uint32_t)map_get(&importer->string_ids, database_id).number;
    return id ? interner_key(&importer->string_texts, id) : "";
}

uint32_t import_string(struct import_process *process, const char *text) {
    if (!*text)
        return 0;
    const uint32_t known = interner_count(&process->strings);
    const uint32_t id = interner_add(&process->strings, text);
    if (id > known)
        import_event(process,
                     &(struct um_event){.type = UM_EVENT_STRING, .string = {id, um_text_of(text)}});
    return id;
}

uint32_t import_database_string(const struct importer *importer, struct import_process *process,
                                uint64_t database_id) {
    uint32_t id = (uint32_t)map_get(&process->log_strings, database_id).number;
    if (id == 0) {
        id = import_string(process, importer_text(importer, database_id));
        map_put_number(&process->log_strings, database_id, id);
    }
    return id;
}

static void append(struct import_process *process, const struct um_event *event) {
    if (process->writer)
        um_log_writer_append(process->writer, event);
}

static int compare_times(const void *left, const void *right, void *context) {
    (void)context;
    const struct um_event *const a = *(const struct um_event *const *)left;
    const struct um_event *const b = *(const struct um_event *const *)right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a, b);
}

static void write_batch(struct import_process *process) {
    VECTOR(const struct um_event *) order = {0};
    for (size_t i = 0; i < process->unsorted.count; i++)
        VECTOR_PUSH(&order, &process->unsorted.items[i]);
    if (!process->is_sorted)
        VECTOR_SORT(&order, compare_times, NULL);
    for (size_t i = 0; i < order.count; i++)
        append(process, order.items[i]);
    free(order.items);
    process->unsorted.count = 0;
    process->is_sorted = true;
}

static void observe(struct import_process *process, const struct um_event *event) {
    switch (event->type) {
    case UM_EVENT_MIGRATION:
        process->seen |= 1U << event->migration.direction;
        if (event->migration.cause == UM_CAUSE_FAULT)
            process->implied |= event->migration.direction == UM_COUNTER_DTOH
                                    ? 1U << UM_COUNTER_CPU_FAULT
                                    : 1U << UM_COUNTER_GPU_FAULT;
        process->has_causes |= event->migration.cause != UM_CAUSE_UNKNOWN;
        process->features |= event->migration.address ? UM_FEATURE_ADDRESSES : 0;
        process->address_bits |= event->migration.address | event->migration.bytes;
        break;
    case UM_EVENT_CPU_FAULT:
        process->seen |= 1U << UM_COUNTER_CPU_FAULT;
        process->address_bits |= event->cpu_fault.address;
        break;
    case UM_EVENT_GPU_FAULT:
        process->seen |= 1U << UM_COUNTER_GPU_FAULT;
        process->address_bits |= event->gpu_fault.address;
        break;
    case UM_EVENT_ALLOCATE:
        process->features |= UM_FEATURE_ALLOCATIONS;
        break;
    case UM_EVENT_OPERATION: {
        const uint32_t id = event->operation.correlation;
        const uint64_t bits = map_get(&process->correlations, id / 64).number;
        map_put_number(&process->correlations, id / 64, bits | UINT64_C(1) << id % 64);
        process->features |= UM_FEATURE_OPERATIONS;
        process->has_kernels |= event->operation.kind == UM_OPERATION_KERNEL;
        break;
    }
    default:
        break;
    }
}

void import_event(struct import_process *process, const struct um_event *event) {
    if (um_event_stream(event->type) == UM_STREAM_META) {
        append(process, event);
        return;
    }
    const uint64_t time = import_time(process->clock, (int64_t)event->time);
    const size_t count = process->unsorted.count;
    if (count > 0 && time < process->unsorted.items[count - 1].time)
        process->is_sorted = false;
    VECTOR_PUSH(&process->unsorted, *event);
    process->unsorted.items[count].time = time;
    process->first_time = MIN(process->first_time, time);
    observe(process, event);
    if (process->unsorted.count == BATCH_SIZE)
        write_batch(process);
}

void import_note(struct import_process *process, const char *code, const char *text) {
    append(process,
           &(struct um_event){.type = UM_EVENT_NOTE, .note = {um_text_of(code), um_text_of(text)}});
}

void import_property(struct import_process *process, const char *key, const char *value) {
    append(process, &(struct um_event){.type = UM_EVENT_PROPERTY,
                                       .property = {um_text_of(key), um_text_of(value)}});
}

void import_device(struct import_process *process, const struct um_device *device) {
    static const char *const grace_names[] = {"GH200", "GB200", "GB300"};
    append(process, &(struct um_event){.type = UM_EVENT_DEVICE, .device = *device});
    for (size_t i = 0; i < COUNT_OF(grace_names); i++)
        process->is_grace |= memmem(device->name.data, device->name.length, grace_names[i],
                                    strlen(grace_names[i])) != NULL;
}

uint8_t call_kind_of(const char *name) {
    if (strstr(name, "MallocManaged") || strstr(name, "MemAllocManaged"))
        return UM_CALL_ALLOCATE;
    if (strstr(name, "Prefetch"))
        return UM_CALL_PREFETCH;
    if (strstr(name, "MemAdvise"))
        return UM_CALL_ADVISE;
    if (strstr(name, "cudaFree") || strstr(name, "cuMemFree"))
        return UM_CALL_FREE;
    if (strcasestr(name, "AllocHost") || strstr(name, "HostAlloc") || strstr(name, "HostRegister"))
        return CALL_PIN;
    return strstr(name, "Launch") && strstr(name, "Kernel") ? CALL_LAUNCH : CALL_OTHER;
}

void import_call(struct import_process *process, uint8_t kind, uint64_t time, uint32_t thread,
                 uint32_t correlation, uint32_t stack) {
    struct um_event event = {.time = time};
    process->has_launches |= kind == CALL_LAUNCH;
    process->has_pinned |= kind == CALL_PIN;
    if (correlation &&
        map_get(&process->correlations, correlation / 64).number >> correlation % 64 & 1) {
        event.type = UM_EVENT_LAUNCH;
        event.launch = (struct um_launch){thread, correlation, stack, 0};
    } else if (kind < CALL_LAUNCH) {
        event.type = UM_EVENT_CALL;
        event.call = (struct um_call){.thread = thread, .kind = kind, .stack = stack};
        if (kind == UM_CALL_ALLOCATE)
            process->first_allocation =
                MIN(process->first_allocation, import_time(process->clock, (int64_t)time));
    } else {
        return;
    }
    import_event(process, &event);
}

void importer_end_table(struct importer *importer) {
    for (size_t i = 0; i < importer->processes.count; i++)
        write_batch(importer->processes.items[i]);
}

static void add_identity(const struct importer *importer, struct import_process *process,
                         uint64_t time) {
    static const char *const guesses[] = {
        [RANK_FROM_NAME] = "A database that records no rank has the number in its name as its "
                           "rank. nsys profile --trace=cuda,nvtx,mpi records it.",
        [RANK_FROM_ORDER] = "Databases that record no rank are numbered in the order of their "
                            "names. nsys profile --trace=cuda,nvtx,mpi records it."};
    /* No database states its page size, and only Grace systems are known to use large pages. */
    const bool has_large_pages = process->is_grace && process->address_bits % GRACE_PAGE == 0;
    const char *const file_name = file_name_of(importer->database.path);
    const struct import_place *const place = importer->options->place;
    const int32_t rank = place ? place->rank : importer->rank;
    /* Without a host name, the path stands in, so that equal pids in two databases are not one
     * process. */
    const char *const host =
        importer->host.size > 0 || !place ? importer->host.data : importer->database.path;
    append(process,
           &(struct um_event){.time = time,
                              .type = UM_EVENT_PROCESS,
                              .process = {.pid = process->pid,
                                          .rank = process->rank < 0 ? rank : process->rank,
                                          .ranks = place ? place->ranks : 0,
                                          .page_size = has_large_pages ? GRACE_PAGE : SMALL_PAGE,
                                          .origin = (uint8_t)importer->origin,
                                          .host = um_text_of(host),
                                          .command = um_text_of(file_name),
                                          .run = um_text_of(place      ? place->run
                                                            : rank < 0 ? file_name
                                                                       : "")}});
    if (place && place->source != RANK_RECORDED)
        import_note(process, UM_NOTE_NOT_RECORDED, guesses[place->source]);
}

void importer_end_log(const struct importer *importer, struct import_process *process) {
    const bool knows_begin =
        importer->origin == UM_ORIGIN_NSYS || process->first_time == UINT64_MAX;
    const uint64_t time =
        knows_begin ? import_time(process->clock, process->clock.begin) : process->first_time;
    add_identity(importer, process, time);
    if (!(process->seen & MIGRATION_COUNTERS))
        process->features |= UM_FEATURE_ADDRESSES;
    /* A capture that missed the managed allocations may have missed the pinned ones too. */
    if (!process->has_pinned && process->first_allocation != UINT64_MAX)
        process->features |= UM_FEATURE_NOTHING_PINNED;
    append(process, &(struct um_event){.time = time,
                                       .type = UM_EVENT_COVERAGE,
                                       .coverage = {process->counters, process->features}});
    if (importer->database.snapshot.doubt.size > 0)
        import_note(process, UM_NOTE_UNREAD_INPUT, importer->database.snapshot.doubt.data);
    if (process->is_grace)
        import_property(process, UM_PROPERTY_ADDRESSING, "ats");
    if (process->first_allocation != UINT64_MAX) {
        char number[24];
        snprintf(number, sizeof number, "%" PRIu64, process->first_allocation);
        import_property(process, UM_PROPERTY_FIRST_ALLOCATION, number);
    }
    if (process->writer)
        um_log_writer_end(process->writer, time);
}

static void process_destroy(struct import_process *process) {
    um_log_writer_destroy(process->writer);
    interner_finish(&process->strings);
    map_finish(&process->log_strings);
    map_finish(&process->correlations);
    free(process->unsorted.items);
    free(process);
}

void importer_finish(struct importer *importer) {
    for (size_t i = 0; i < importer->processes.count; i++)
        process_destroy(importer->processes.items[i]);
    free(importer->processes.items);
    interner_finish(&importer->string_texts);
    map_finish(&importer->string_ids);
    buffer_finish(&importer->host);
    database_finish(&importer->database);
}
