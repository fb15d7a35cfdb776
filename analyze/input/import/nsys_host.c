#include "analyze/input/import/nsys_host.h"

#include <stdlib.h>
#include <string.h>

enum { NVTX_MARK = 34, NVTX_THREAD_NAME = 39, NVTX_PUSH_POP = 59, NVTX_START_END = 60 };

struct chain_link {
    uint64_t function;
    uint64_t module;
    uint64_t pc;
};

/* Call chains (nsys --cudabacktrace), outermost frame first, each ended by a zeroed link. */
struct chains {
    VECTOR(struct chain_link) links;
    struct map starts; /* chain id -> index + 1 */
};

static void load_chains(struct importer *importer, struct chains *chains) {
    sqlite3_stmt *const rows =
        database_select(&importer->database, "CUDA_CALLCHAINS", "id, symbol, module, originalIP?",
                        "ORDER BY id, stackDepth DESC");
    while (database_next(&importer->database, rows)) {
        if (map_get(&chains->starts, column_u64(rows, 0)).number == 0) {
            VECTOR_PUSH(&chains->links, (struct chain_link){0});
            map_put_number(&chains->starts, column_u64(rows, 0), chains->links.count + 1);
        }
        VECTOR_PUSH(&chains->links,
                    (struct chain_link){column_u64(rows, 1) + 1, column_u64(rows, 2) + 1,
                                        column_u64(rows, 3)});
    }
}

struct chain {
    const struct chain_link *links;
    size_t length;
};

static struct chain chain_from(const struct chains *chains, uint64_t start) {
    if (start == 0 || start > chains->links.count)
        return (struct chain){0};
    struct chain chain = {&chains->links.items[start - 1], 0};
    while (start + chain.length <= chains->links.count && chain.links[chain.length].function)
        chain.length++;
    return chain;
}

/* Call chains have no line numbers, so the frame of the function that holds an OpenACC construct
 * gets the construct's line. */
static uint32_t stack_of_call(struct importer *importer, struct import_process *process,
                              struct nsys_frames *frames, struct chain chain,
                              const struct construct *construct) {
    size_t holder = construct ? chain.length : 0; /* an index + 1 */
    while (holder > 0 &&
           !nsys_construct_is_in(importer, construct,
                                 importer_text(importer, chain.links[holder - 1].function - 1)))
        holder--;
    uint32_t stack = 0;
    for (size_t i = 0; i < chain.length; i++) {
        struct nsys_frame frame =
            i + 1 == holder ? nsys_construct_frame(construct) : (struct nsys_frame){0};
        frame.caller = stack;
        frame.function = chain.links[i].function;
        frame.module = chain.links[i].module;
        stack = nsys_frame_id(importer, process, frames, frame, chain.links[i].pc);
    }
    /* A recorded call chain locates the call better than a data region somewhere around it. */
    if (!construct || holder > 0 || (construct->is_data_region && stack != 0))
        return stack;
    struct nsys_frame frame = nsys_construct_frame(construct);
    frame.caller = stack;
    return nsys_frame_id(importer, process, frames, frame, 0);
}

static void import_calls(struct importer *importer, struct nsys_frames *frames,
                         const struct nsys_constructs *constructs) {
    struct chains chains = {0};
    load_chains(importer, &chains);
    struct map kinds = {0}; /* a name's id -> its kind + 1 */
    struct table_scan *const scan =
        table_scan_begin(&importer->database, NSYS_CALLS,
                         "start, globalTid, correlationId, nameId, returnValue?, callchainId?");
    for (const struct scanned_row *row; (row = table_scan_next(scan));) {
        const uint64_t time = row->value[0];
        const uint64_t thread = row->value[1];
        struct import_process *const process = nsys_process(importer, thread);
        if (row->value[4] != 0)
            continue;
        uint64_t kind = map_get(&kinds, row->value[3]).number;
        if (kind == 0) {
            kind = call_kind_of(importer_text(importer, row->value[3])) + 1U;
            map_put_number(&kinds, row->value[3], kind);
        }
        const uint64_t start = is_null(row, 5) ? 0 : map_get(&chains.starts, row->value[5]).number;
        const uint32_t stack = stack_of_call(importer, process, frames, chain_from(&chains, start),
                                             nsys_construct_at(constructs, thread, (int64_t)time));
        import_call(process, (uint8_t)(kind - 1), time, thread & NSYS_ID_MASK,
                    (uint32_t)row->value[2], stack);
    }
    map_finish(&kinds);
    importer_end_table(importer);
    free(chains.links.items);
    map_finish(&chains.starts);
}

static void add_thread_name(struct import_process *process, uint32_t thread, const char *name) {
    import_event(process, &(struct um_event){.type = UM_EVENT_THREAD_NAME,
                                             .thread_name = {thread, um_text_of(name)}});
}

/* Rows come outer range first, so that at equal times an end precedes the next start and a parent
 * its child. A push's row number is its domain, which ties it to its own pop. */
static void import_nvtx(struct importer *importer) {
    sqlite3_stmt *const rows = database_select(&importer->database, NSYS_NVTX,
                                               "start, end, eventType, globalTid, text, textId?",
                                               "ORDER BY start, end IS NOT NULL, end DESC, rowid");
    for (uint32_t id = 1; database_next(&importer->database, rows); id++) {
        struct import_process *const process = nsys_known_process(importer, column_u64(rows, 3));
        if (!process)
            continue;
        const char *const text = column_is_null(rows, 5) || !column_is_null(rows, 4)
                                     ? column_string(rows, 4)
                                     : importer_text(importer, column_u64(rows, 5));
        const uint32_t thread = column_u32(rows, 3) & NSYS_ID_MASK;
        struct um_event begin = {.time = column_u64(rows, 0)};
        struct um_event end = {.time = MAX((int64_t)begin.time, (int64_t)column_u64(rows, 1))};
        switch (column_u64(rows, 2)) {
        case NVTX_THREAD_NAME:
            add_thread_name(process, thread, text);
            continue;
        case NVTX_MARK:
            begin.type = UM_EVENT_MARK;
            begin.mark = (struct um_mark){.thread = thread, .name = import_string(process, text)};
            break;
        case NVTX_PUSH_POP:
            begin.type = UM_EVENT_PUSH;
            begin.push = (struct um_push){thread, import_string(process, text), UM_RANGE_NVTX, id};
            end.type = UM_EVENT_POP;
            end.pop = (struct um_pop){thread, UM_RANGE_NVTX, id};
            break;
        case NVTX_START_END:
            begin.type = UM_EVENT_RANGE_START;
            begin.range_start = (struct um_range_start){
                .thread = thread, .id = id, .name = import_string(process, text)};
            end.type = UM_EVENT_RANGE_END;
            end.range_end = (struct um_range_end){thread, id};
            break;
        default:
            continue;
        }
        import_event(process, &begin);
        if (end.type && !column_is_null(rows, 1))
            import_event(process, &end);
    }
    importer_end_table(importer);
}

static void import_identities(struct importer *importer) {
    struct database *const database = &importer->database;
    sqlite3_stmt *rows = database_select(database, "ThreadNames", "globalTid, nameId", "");
    while (database_next(database, rows)) {
        struct import_process *const process = nsys_known_process(importer, column_u64(rows, 0));
        if (process)
            add_thread_name(process, column_u32(rows, 0) & NSYS_ID_MASK,
                            importer_text(importer, column_u64(rows, 1)));
    }
    rows = database_select(database, NSYS_RANKS, "globalTid, rank", "");
    while (database_next(database, rows)) {
        struct import_process *const process = nsys_known_process(importer, column_u64(rows, 0));
        if (process)
            process->rank = sqlite3_column_int(rows, 1);
    }
}

void nsys_import_host(struct importer *importer, struct nsys_frames *frames,
                      const struct nsys_constructs *constructs) {
    import_calls(importer, frames, constructs);
    import_identities(importer);
    import_nvtx(importer);
}
