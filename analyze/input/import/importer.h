/* What the readers of databases share: they scan tables in any order and hand events over here. */
#ifndef UM_INPUT_IMPORT_IMPORTER_H
#define UM_INPUT_IMPORT_IMPORTER_H

#include "analyze/base/interner.h"
#include "analyze/base/map.h"
#include "analyze/input/import/options.h"
#include "analyze/input/sqlite/database.h"
#include "lib/format/log_writer.h"

enum { MIGRATION_COUNTERS = 1 << UM_COUNTER_HTOD | 1 << UM_COUNTER_DTOH | 1 << UM_COUNTER_DTOD };

/* From the database's times to the log's. */
struct import_clock {
    int64_t begin; /* of the capture */
    uint64_t offset;
};

/* Converts a database's time to the log's. Events stamped just before the capture began are moved
 * to its start. */
static inline uint64_t import_time(struct import_clock clock, int64_t time) {
    return (uint64_t)MAX(time, clock.begin) + clock.offset;
}

struct import_process {
    struct import_clock clock;
    uint64_t key; /* the database's id for it */
    uint32_t pid;
    int32_t rank;
    uint32_t counters; /* kinds that count as measured */
    uint32_t seen;     /* kinds that it has a record of */
    uint32_t implied;  /* kinds of fault that caused a migration */
    uint32_t features;
    uint32_t frame_count;
    uint64_t first_time;
    uint64_t first_allocation;
    uint64_t address_bits; /* all UM addresses and sizes, ORed */
    bool has_launches, has_kernels, has_pinned;
    bool is_refused; /* the profiler said that it cannot trace Unified Memory */
    bool has_causes;
    bool is_grace;
    struct interner strings;
    struct map log_strings;  /* the database's string id -> the log's */
    struct map correlations; /* a bit for each launch whose work ran */
    VECTOR(struct um_event) unsorted;
    bool is_sorted;
    struct um_log_writer *writer;
    int file;
    int write_error;
};

struct importer {
    struct database database;
    const struct import_options *options;
    enum um_origin origin;
    struct import_clock clock;
    int32_t rank; /* of a process that names none of its own, or -1 */
    struct buffer host;
    bool has_no_gpu_memory; /* all GPUs are integrated */
    const char *advice_if_empty;

    struct interner string_texts;
    struct map string_ids; /* the database's string id -> an id in string_texts */
    VECTOR(struct import_process *) processes;
    struct import_process *last_process;
};

struct import_process *importer_process(struct importer *importer, uint64_t key, uint32_t pid);

/* Loads the table of (id, text) rows that the next two functions use. */
void importer_load_strings(struct importer *importer, const char *table, const char *columns);
const char *importer_text(const struct importer *importer, uint64_t database_id);
uint32_t import_database_string(const struct importer *importer, struct import_process *process,
                                uint64_t database_id);
uint32_t import_string(struct import_process *process, const char *text);

void import_event(struct import_process *process, const struct um_event *event);
void import_note(struct import_process *process, const char *code, const char *text);
void import_property(struct import_process *process, const char *key, const char *value);

void import_device(struct import_process *process, const struct um_device *device);

/* What a CUDA function means here: a um_call_kind, or one of these. */
enum { CALL_OTHER = UINT8_MAX, CALL_PIN = CALL_OTHER - 1, CALL_LAUNCH = CALL_OTHER - 2 };
uint8_t call_kind_of(const char *name); /* as "cudaMallocManaged_v6000" */

/* Logs a call that succeeded. Hand over all GPU operations before this. */
void import_call(struct import_process *process, uint8_t kind, uint64_t time, uint32_t thread,
                 uint32_t correlation, uint32_t stack);

/* Ends the log's blocks after a table, so that the events of different tables need not be sorted
 * together. */
void importer_end_table(struct importer *importer);

static inline uint64_t duration_between(uint64_t start, uint64_t end) {
    return end > start ? end - start : 0;
}

/* Completes a process's log, which stays open as its `file`. */
void importer_end_log(const struct importer *importer, struct import_process *process);

/* The logs stay open. */
void importer_finish(struct importer *importer);

#endif
