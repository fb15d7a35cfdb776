#include "analyze/input/import/nvprof.h"

#include "analyze/base/buffer.h"
#include "lib/format/counter.h"

#include <stdlib.h>
#include <string.h>

#define TABLE(kind) "CUPTI_ACTIVITY_KIND_" kind

enum { MEMORY_MANAGED = 5, MEMORY_MANAGED_STATIC = 7 };
enum { MARKER_START = 2, MARKER_END = 4 };

bool nvprof_recognise(struct database *database) {
    return database_has(database, "StringTable", "_id_");
}

/* Its calls have times since 1970, in order. */
struct import_session nvprof_session_of(struct database *database) {
    struct import_session session = {.rank = -1};
    static const char *const tables[] = {TABLE("RUNTIME"), TABLE("DRIVER")};
    static const char *const ends[] = {"ORDER BY rowid LIMIT 1", "ORDER BY rowid DESC LIMIT 1"};
    for (size_t i = 0; i < COUNT_OF(tables) * COUNT_OF(ends); i++) {
        sqlite3_stmt *const rows = database_select(database, tables[i / 2], "start", ends[i % 2]);
        while (database_next(database, rows)) {
            const uint64_t time = column_u64(rows, 0);
            session.begin = session.begin == 0 ? time : MIN(session.begin, time);
            session.end = MAX(session.end, time);
        }
    }
    return session;
}

/* nvprof writes one database for each process. */
static struct import_process *the_process(struct importer *importer, uint32_t pid) {
    struct import_process *const process = importer_process(importer, 0, pid);
    process->pid = process->pid ? process->pid : pid;
    return process;
}

static uint32_t name_of(struct importer *importer, uint64_t id) {
    return id ? import_database_string(importer, the_process(importer, 0), id) : 0;
}

static void import_operations(struct importer *importer, const char *table,
                              enum um_operation_kind kind) {
    sqlite3_stmt *const rows =
        database_select(&importer->database, table,
                        "start, end, deviceId, streamId, correlationId, runtimeCorrelationId?, "
                        "name?, bytes?, gridX?, gridY?, gridZ?",
                        "");
    while (database_next(&importer->database, rows)) {
        struct um_event event = {.time = column_u64(rows, 0), .type = UM_EVENT_OPERATION};
        event.operation = (struct um_operation){
            .duration = duration_between(event.time, column_u64(rows, 1)),
            .device = column_u32(rows, 2),
            .stream = column_u32(rows, 3),
            .correlation = column_u32(rows, column_u32(rows, 5) ? 5 : 4),
            .name = name_of(importer, column_u64(rows, 6)),
            .bytes = kind == UM_OPERATION_MEMCPY ? column_u64(rows, 7) : 0,
            .kind = (uint8_t)kind,
            .blocks = um_blocks_of(column_u64(rows, 8), column_u64(rows, 9), column_u64(rows, 10))};
        if (event.time != 0)
            import_event(the_process(importer, 0), &event);
    }
    importer_end_table(importer);
}

static void import_counters(struct importer *importer) {
    sqlite3_stmt *const rows = database_select(
        &importer->database, TABLE("UNIFIED_MEMORY_COUNTER"),
        "counterKind, value, start, end, address, srcId, dstId, flags, processId", "");
    while (database_next(&importer->database, rows)) {
        const struct um_counter_record record = {.kind = column_u32(rows, 0),
                                                 .value = column_u64(rows, 1),
                                                 .start = column_u64(rows, 2),
                                                 .end = column_u64(rows, 3),
                                                 .address = column_u64(rows, 4),
                                                 .source_id = column_u32(rows, 5),
                                                 .destination_id = column_u32(rows, 6),
                                                 .flags = column_u32(rows, 7)};
        struct import_process *const process = the_process(importer, column_u32(rows, 8));
        struct um_event event;
        um_counter_event(&record, &event);
        import_event(process, &event);
        process->counters |= record.kind <= UM_COUNTER_DTOD ? 1U << record.kind : 0;
    }
    importer_end_table(importer);
}

static void import_allocations(struct importer *importer) {
    sqlite3_stmt *const rows = database_select(&importer->database, TABLE("MEMORY"),
                                               "memoryKind, address, bytes, start, end, name?", "");
    for (uint32_t serial = 1; database_next(&importer->database, rows); serial++) {
        const uint64_t kind = column_u64(rows, 0);
        if (kind != MEMORY_MANAGED && kind != MEMORY_MANAGED_STATIC)
            continue;
        struct um_event event = {.time = column_u64(rows, 3), .type = UM_EVENT_ALLOCATE};
        event.allocate = (struct um_allocate){.address = column_u64(rows, 1),
                                              .bytes = column_u64(rows, 2),
                                              .serial = serial,
                                              .kind = kind == MEMORY_MANAGED ? UM_MEMORY_MANAGED
                                                                             : UM_MEMORY_STATIC,
                                              .name = name_of(importer, column_u64(rows, 5))};
        import_event(the_process(importer, 0), &event);
        if (column_u64(rows, 4) > event.time)
            import_event(the_process(importer, 0),
                         &(struct um_event){.time = column_u64(rows, 4),
                                            .type = UM_EVENT_FREE,
                                            .free = {0, column_u64(rows, 1), serial}});
    }
    importer_end_table(importer);
}

/* nvprof stores only callback ids; these are the ones that matter besides launches. */
static uint8_t call_kind(bool is_runtime, uint32_t callback) {
    static const struct {
        uint32_t runtime;
        uint32_t driver;
        uint8_t kind;
    } calls[] = {
        {206, 371, UM_CALL_ALLOCATE}, /* cudaMallocManaged */
        {22, 245, UM_CALL_FREE},      /* cudaFree */
        {252, 467, UM_CALL_PREFETCH}, /* cudaMemPrefetchAsync */
        {253, 468, UM_CALL_PREFETCH}, /* the same, with per-thread streams */
        {254, 457, UM_CALL_ADVISE},   /* cudaMemAdvise */
        {25, 294, CALL_PIN},          /* cudaMallocHost */
        {27, 271, CALL_PIN},          /* cudaHostAlloc */
        {152, 379, CALL_PIN},         /* cudaHostRegister */
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (callback == (is_runtime ? calls[i].runtime : calls[i].driver))
            return calls[i].kind;
    }
    return CALL_OTHER;
}

static void import_calls(struct importer *importer, const char *table, bool is_runtime) {
    sqlite3_stmt *const rows =
        database_select(&importer->database, table,
                        "cbid, start, processId, threadId, correlationId", "WHERE returnValue = 0");
    while (database_next(&importer->database, rows))
        import_call(the_process(importer, column_u32(rows, 2)),
                    call_kind(is_runtime, column_u32(rows, 0)), column_u64(rows, 1),
                    column_u32(rows, 3), column_u32(rows, 4), 0);
    importer_end_table(importer);
}

static void import_markers(struct importer *importer) {
    sqlite3_stmt *const rows = database_select(&importer->database, TABLE("MARKER"),
                                               "flags, timestamp, id, objectId, name", "");
    while (database_next(&importer->database, rows)) {
        uint32_t process_and_thread[2] = {0};
        const void *const object = sqlite3_column_blob(rows, 3);
        if (object && (size_t)sqlite3_column_bytes(rows, 3) >= sizeof process_and_thread)
            memcpy(process_and_thread, object, sizeof process_and_thread);
        const uint32_t thread = process_and_thread[1];
        const uint32_t name = name_of(importer, column_u64(rows, 4));
        struct um_event event = {.time = column_u64(rows, 1)};
        if (column_u32(rows, 0) & MARKER_START) {
            event.type = UM_EVENT_RANGE_START;
            event.range_start =
                (struct um_range_start){.thread = thread, .id = column_u64(rows, 2), .name = name};
        } else if (column_u32(rows, 0) & MARKER_END) {
            event.type = UM_EVENT_RANGE_END;
            event.range_end = (struct um_range_end){thread, column_u64(rows, 2)};
        } else {
            event.type = UM_EVENT_MARK;
            event.mark = (struct um_mark){.thread = thread, .name = name};
        }
        import_event(the_process(importer, 0), &event);
    }
    importer_end_table(importer);
}

static void import_devices(struct importer *importer) {
    sqlite3_stmt *const rows = database_select(&importer->database, TABLE("DEVICE"),
                                               "id, globalMemorySize, name, uuid?", "");
    while (database_next(&importer->database, rows)) {
        struct buffer uuid = {0};
        const unsigned char *const bytes = sqlite3_column_blob(rows, 3);
        for (int i = 0; bytes && i < sqlite3_column_bytes(rows, 3); i++)
            buffer_printf(&uuid, "%02x", bytes[i]);
        for (size_t i = 0; i < importer->processes.count; i++)
            import_device(importer->processes.items[i],
                          &(struct um_device){
                              .device = column_u32(rows, 0),
                              .memory_bytes = column_u64(rows, 1),
                              .numa_node = -1,
                              .name = um_text_of(importer_text(importer, column_u64(rows, 2))),
                              .uuid = um_text_of(uuid.data)});
        buffer_finish(&uuid);
    }
}

void nvprof_import(struct importer *importer) {
    importer->origin = UM_ORIGIN_NVPROF;
    importer_load_strings(importer, "StringTable", "_id_, value");
    import_operations(importer, TABLE("CONCURRENT_KERNEL"), UM_OPERATION_KERNEL);
    import_operations(importer, TABLE("KERNEL"), UM_OPERATION_KERNEL);
    import_operations(importer, TABLE("MEMSET"), UM_OPERATION_MEMSET);
    import_operations(importer, TABLE("MEMCPY"), UM_OPERATION_MEMCPY);
    import_allocations(importer);
    import_counters(importer);
    import_calls(importer, TABLE("RUNTIME"), true);
    import_calls(importer, TABLE("DRIVER"), false);
    import_markers(importer);
    import_devices(importer);
    if (importer->processes.count == 0)
        return;

    struct import_process *const process = the_process(importer, 0);
    /* nvprof does not record whether it could trace Unified Memory, or was asked to. */
    if (process->counters == 0 && process->first_allocation != UINT64_MAX) {
        import_note(process, UM_NOTE_COUNTERS_UNAVAILABLE,
                    "The program allocated managed memory, but the trace has no Unified Memory "
                    "record, so nvprof's --unified-memory-profiling was off or not supported.");
        return;
    }
    process->counters |= MIGRATION_COUNTERS;
    if (!(process->features & UM_FEATURE_ALLOCATIONS))
        import_note(process, UM_NOTE_NOT_RECORDED,
                    "No allocations in this trace: a row is a range of touched addresses, and may "
                    "span several arrays. Add --track-memory-allocations on to nvprof, or use nsys "
                    "profile --cuda-memory-usage=true.");
    const uint32_t faults = 1 << UM_COUNTER_CPU_FAULT | 1 << UM_COUNTER_GPU_FAULT;
    if ((process->counters & faults) != faults)
        import_note(process, UM_NOTE_NOT_RECORDED,
                    "CPU or GPU faults are absent from this trace. Use nsys profile "
                    "--cuda-um-cpu-page-faults=true --cuda-um-gpu-page-faults=true.");
}
