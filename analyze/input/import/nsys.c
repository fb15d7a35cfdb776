/* Nsight Systems exports: GPU work, allocations and Unified Memory events. */
#include "analyze/input/import/nsys.h"

#include "analyze/base/buffer.h"
#include "analyze/input/import/nsys_coverage.h"
#include "analyze/input/import/nsys_devices.h"
#include "analyze/input/import/nsys_host.h"
#include "analyze/input/import/nsys_openacc.h"
#include "analyze/input/import/nsys_samples.h"
#include "analyze/input/import/nsys_session.h"
#include "analyze/input/import/nsys_sites.h"

#include <stdlib.h>

enum { COPY_UM_HTOD = 11, COPY_UM_DTOH, COPY_UM_DTOD };

/* Tries several tables, since --tables can leave out any. nvprof has some of these table names, but
 * not the columns with global ids. */
bool nsys_recognise(struct database *database) {
    static const char *const signs[][2] = {
        {NSYS_STRINGS, "value"},         {"META_DATA_EXPORT", "value"},
        {NSYS_COPIES, "globalPid"},      {NSYS_KERNELS, "globalPid"},
        {NSYS_CPU_FAULTS, "globalPid"},  {NSYS_GPU_FAULTS, "globalPid"},
        {NSYS_ALLOCATIONS, "globalPid"}, {NSYS_CALLS, "globalTid"},
        {NSYS_NVTX, "globalTid"}};
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (database_has(database, signs[i][0], signs[i][1]))
            return true;
    }
    return false;
}

struct import_session nsys_session_of(struct database *database) {
    struct nsys_capture capture;
    nsys_capture_init(&capture, database);
    const struct import_session session =
        nsys_session(&capture, database, &(struct import_clock){0});
    nsys_capture_finish(&capture);
    return session;
}

static void add_operation(struct import_process *process, const struct scanned_row *row,
                          enum um_operation_kind kind, uint32_t name, uint64_t bytes,
                          uint32_t blocks) {
    const uint64_t start = row->value[0];
    import_event(process, &(struct um_event){
                              .time = start,
                              .type = UM_EVENT_OPERATION,
                              .operation = {.duration = duration_between(start, row->value[1]),
                                            .device = (uint32_t)row->value[3],
                                            .stream = (uint32_t)row->value[4],
                                            .correlation = (uint32_t)row->value[5],
                                            .kind = (uint8_t)kind,
                                            .name = name,
                                            .bytes = bytes,
                                            .blocks = blocks}});
}

#define OPERATION_COLUMNS "start, end, globalPid, deviceId, streamId?, correlationId?"

static void import_operations(struct importer *importer, const char *table,
                              enum um_operation_kind kind, const char *default_name) {
    struct table_scan *const scan = table_scan_begin(
        &importer->database, table, OPERATION_COLUMNS ", demangledName?, gridX?, gridY?, gridZ?");
    for (const struct scanned_row *row; (row = table_scan_next(scan));) {
        struct import_process *const process = nsys_process(importer, row->value[2]);
        const uint32_t name = is_null(row, 6)
                                  ? import_string(process, default_name)
                                  : import_database_string(importer, process, row->value[6]);
        add_operation(process, row, kind, name, 0,
                      um_blocks_of(row->value[7], row->value[8], row->value[9]));
    }
    importer_end_table(importer);
}

static void import_copies(struct importer *importer) {
    struct table_scan *const scan = table_scan_begin(
        &importer->database, NSYS_COPIES,
        OPERATION_COLUMNS ", copyKind, bytes, migrationCause?, virtualAddress?, srcDeviceId?, "
                          "dstDeviceId?");
    /* Here and below, one event is reused, as clearing it for each row would be slow. */
    struct um_event event = {.type = UM_EVENT_MIGRATION};
    for (const struct scanned_row *row; (row = table_scan_next(scan));) {
        struct import_process *const process = nsys_process(importer, row->value[2]);
        const uint64_t kind = row->value[6];
        if (kind < COPY_UM_HTOD || kind > COPY_UM_DTOD) {
            add_operation(process, row, UM_OPERATION_MEMCPY, 0, row->value[7], 0);
            continue;
        }
        event.time = row->value[0];
        event.migration = (struct um_migration){
            .direction = kind == COPY_UM_HTOD ? UM_COUNTER_HTOD : UM_COUNTER_DTOH,
            .duration = duration_between(event.time, row->value[1]),
            .device = (uint32_t)row->value[3],
            .bytes = row->value[7],
            .cause = (uint32_t)row->value[8],
            .address = row->value[9],
        };
        if (kind == COPY_UM_DTOD) {
            event.migration.direction = UM_COUNTER_DTOD;
            event.migration.peer = (uint32_t)row->value[is_null(row, 10) ? 3 : 10];
            event.migration.device = (uint32_t)row->value[is_null(row, 11) ? 3 : 11];
        }
        import_event(process, &event);
    }
    importer_end_table(importer);
}

static void import_gpu_faults(struct importer *importer) {
    struct table_scan *const scan = table_scan_begin(
        &importer->database, NSYS_GPU_FAULTS,
        "start, end, globalPid, deviceId, address, numberOfPageFaults, faultAccessType?");
    struct um_event event = {.type = UM_EVENT_GPU_FAULT};
    for (const struct scanned_row *row; (row = table_scan_next(scan));) {
        event.time = row->value[0];
        event.gpu_fault =
            (struct um_gpu_fault){.duration = duration_between(event.time, row->value[1]),
                                  .device = (uint32_t)row->value[3],
                                  .address = row->value[4],
                                  .faults = row->value[5],
                                  .access = (uint32_t)row->value[6]};
        import_event(nsys_process(importer, row->value[2]), &event);
    }
    importer_end_table(importer);
}

static void import_cpu_faults(struct importer *importer, struct nsys_frames *frames) {
    struct nsys_samples *const samples = nsys_samples_load(importer, frames);
    struct table_scan *const scan =
        table_scan_begin(&importer->database, NSYS_CPU_FAULTS,
                         "start, globalPid, address, originalFaultPc?, CpuInstruction?, module?, "
                         "sourceFile?, sourceLine?");
    struct import_process *process = NULL;
    uint64_t last_pc = 0;
    uint64_t last_caller = 0;
    struct um_event event = {.type = UM_EVENT_CPU_FAULT};
    for (const struct scanned_row *row; (row = table_scan_next(scan));) {
        const struct import_process *const last_process = process;
        process = nsys_process(importer, row->value[1]);
        const uint64_t pc = row->value[3];
        struct nsys_frame frame = {.function = optional_id(row, 4),
                                   .module = optional_id(row, 5),
                                   .file = optional_id(row, 6),
                                   .line = (uint32_t)row->value[7],
                                   .is_exact = true};
        if (samples)
            frame.caller = nsys_sampled_callers(samples, process, &frame, (int64_t)row->value[0]);
        if (pc != last_pc || pc == 0 || process != last_process || frame.caller != last_caller)
            event.cpu_fault.stack = nsys_frame_id(importer, process, frames, frame, pc);
        last_caller = frame.caller;
        last_pc = pc;
        event.time = row->value[0];
        event.cpu_fault.address = row->value[2];
        import_event(process, &event);
    }
    importer_end_table(importer);
    nsys_samples_destroy(samples);
}

static void import_allocations(struct importer *importer, struct nsys_frames *frames,
                               const struct nsys_constructs *constructs) {
    struct map sites = nsys_allocation_sites(importer, frames, constructs);
    sqlite3_stmt *const rows = database_select(
        &importer->database, NSYS_ALLOCATIONS,
        "start, globalPid, address, bytes, memKind, memoryOperationType, name?, deviceId?, rowid?",
        "");
    while (database_next(&importer->database, rows)) {
        struct import_process *const process = nsys_process(importer, column_u64(rows, 1));
        process->features |= UM_FEATURE_ALLOCATIONS;
        const uint64_t kind = column_u64(rows, 4);
        const bool is_on_device = kind == NSYS_MEMORY_DEVICE || kind == NSYS_MEMORY_ARRAY;
        if (kind != NSYS_MEMORY_MANAGED && kind != NSYS_MEMORY_STATIC && !is_on_device)
            continue;
        struct um_event event = {.time = column_u64(rows, 0)};
        if (is_on_device) {
            event.type = UM_EVENT_DEVICE_MEMORY;
            event.device_memory = (struct um_device_memory){.bytes = column_u64(rows, 3),
                                                            .device = column_u32(rows, 7),
                                                            .is_freed = column_u64(rows, 5) != 0};
        } else if (column_u64(rows, 5) == 0) {
            event.type = UM_EVENT_ALLOCATE;
            event.allocate = (struct um_allocate){
                .address = column_u64(rows, 2),
                .bytes = column_u64(rows, 3),
                .kind = kind == NSYS_MEMORY_MANAGED ? UM_MEMORY_MANAGED : UM_MEMORY_STATIC,
                .stack = (uint32_t)map_get(&sites, column_u64(rows, 8)).number,
                .name = import_string(process, column_string(rows, 6))};
        } else {
            event.type = UM_EVENT_FREE;
            event.free = (struct um_free){.address = column_u64(rows, 2)};
        }
        import_event(process, &event);
    }
    importer_end_table(importer);
    map_finish(&sites);
}

static void import_driver_version(struct importer *importer, unsigned long version) {
    struct buffer text = {0};
    buffer_printf(&text, "%lu.%lu", version / 1000, version % 1000 / 10);
    for (size_t i = 0; version >= 1000 && i < importer->processes.count; i++)
        import_property(importer->processes.items[i], UM_PROPERTY_DRIVER_CUDA, text.data);
    buffer_finish(&text);
}

void nsys_import(struct importer *importer) {
    struct nsys_capture capture;
    nsys_capture_init(&capture, &importer->database);
    importer->origin = UM_ORIGIN_NSYS;
    importer->rank = nsys_session(&capture, &importer->database, &importer->clock).rank;
    buffer_add(&importer->host, buffer_string(&capture.host));

    struct nsys_frames frames = {.known.key_size = sizeof(struct nsys_frame)};
    importer_load_strings(importer, NSYS_STRINGS, "id, value");
    import_operations(importer, NSYS_KERNELS, UM_OPERATION_KERNEL, "");
    /* Unless asked for its nodes, nsys gives one row for a whole graph and none for its kernels. */
    import_operations(importer, NSYS_GRAPHS, UM_OPERATION_KERNEL, "[graph]");
    import_operations(importer, NSYS_MEMSETS, UM_OPERATION_MEMSET, "");
    struct nsys_constructs constructs;
    nsys_constructs_init(&constructs, &importer->database);
    import_allocations(importer, &frames, &constructs);
    import_gpu_faults(importer);
    import_cpu_faults(importer, &frames);
    import_copies(importer);
    nsys_import_host(importer, &frames, &constructs);
    nsys_constructs_finish(&constructs);
    nsys_import_devices(importer);
    import_driver_version(importer, capture.driver_cuda);
    nsys_settle_coverage(importer, &capture);
    interner_finish(&frames.known);
    free(frames.ids.items);
    nsys_capture_finish(&capture);
}
