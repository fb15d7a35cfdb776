#include "tests/sim/driver/ledger.h"

#include "tests/sim/sim.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Kept in memory until exit, because some test programs close every descriptor. */
static FILE *lines;
static char *text;
static size_t text_length;

static _Thread_local char region[512];
static _Thread_local const char *label;

__attribute__((format(printf, 1, 2))) static void note(const char *format, ...) {
    if (!sim_settings()->ledger_folder)
        return;
    if (!lines)
        lines = sim_checked(open_memstream(&text, &text_length));
    va_list arguments;
    va_start(arguments, format);
    vfprintf(lines, format, arguments);
    va_end(arguments);
}

static void begin_entry(const struct sim_actor *actor, uint64_t owner, int device) {
    note("{\"owner\":%" PRIu64 ",\"region\":\"%s\",\"kernel\":\"%s\",\"device\":%d", owner,
         actor->region, actor->kernel, device);
}

static uint64_t overlap(const struct sim_allocation *allocation, uint64_t start, uint64_t bytes) {
    const uint64_t low = allocation->address > start ? allocation->address : start;
    const uint64_t high = SIM_MIN(allocation->address + allocation->bytes, start + bytes);
    return high > low ? high - low : 0;
}

static const struct sim_allocation *allocations_near(uint64_t address) {
    const struct sim_block *block = sim_block_at(address);
    return block ? block->allocations : NULL;
}

static uint64_t main_owner(uint64_t address, uint64_t bytes) {
    uint64_t owner = 0, most = 0;
    for (const struct sim_allocation *next = allocations_near(address); next; next = next->next) {
        if (overlap(next, address, bytes) > most) {
            most = overlap(next, address, bytes);
            owner = next->number;
        }
    }
    return owner;
}

static void note_share(const struct sim_actor *actor, const struct sim_record *record,
                       uint64_t owner, uint64_t bytes, bool is_first) {
    static const char *const causes[] = {"unknown",         "user_prefetch", "fault",
                                         "driver_prefetch", "eviction",      "access_counter"};
    const char *direction = record->subkind == SIM_COUNTER(BYTES_TRANSFER_HTOD)   ? "htod"
                            : record->subkind == SIM_COUNTER(BYTES_TRANSFER_DTOH) ? "dtoh"
                                                                                  : "dtod";
    begin_entry(actor, owner, (int)record->device);
    note(",\"cause\":\"%s\",\"%s_bytes\":%" PRIu64 ",\"%s_count\":1",
         causes[record->flags < 6 ? record->flags : 0], direction, bytes, direction);
    if (is_first)
        note(",\"copy_ns\":%" PRIu64 "}\n", record->end - record->start);
    else
        note(",\"shared\":1}\n");
}

static void note_migration(const struct sim_actor *actor, const struct sim_record *record) {
    uint64_t unowned = record->value;
    for (const struct sim_allocation *next = allocations_near(record->address); next;
         next = next->next) {
        const uint64_t bytes = overlap(next, record->address, record->value);
        if (bytes)
            note_share(actor, record, next->number, bytes, unowned == record->value);
        unowned -= bytes;
    }
    if (unowned)
        note_share(actor, record, 0, unowned, unowned == record->value);
}

static void note_event(const struct sim_actor *actor, const struct sim_record *record) {
    const uint64_t duration = record->end - record->start;
    begin_entry(actor, main_owner(record->address, sim_settings()->page_size), (int)record->device);
    if (record->subkind == SIM_COUNTER(CPU_PAGE_FAULT_COUNT))
        note(",\"cpu_faults\":1");
    else if (record->subkind == SIM_COUNTER(GPU_PAGE_FAULT))
        note(",\"gpu_fault_groups\":1,\"gpu_faults\":%" PRIu64 ",\"gpu_stall_ns\":%" PRIu64,
             record->value, duration);
    else if (record->subkind == SIM_COUNTER(THRASHING))
        note(",\"thrashing_events\":1");
    else if (record->subkind == SIM_COUNTER(THROTTLING))
        note(",\"throttle_ns\":%" PRIu64, duration);
    else if (record->subkind == SIM_COUNTER(REMOTE_MAP))
        note(",\"remote_map_bytes\":%" PRIu64, record->value);
    note("}\n");
}

void sim_report(const struct sim_actor *actor, struct sim_record record) {
    record.kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER;
    sim_send(&record);
    if (record.subkind == SIM_COUNTER(BYTES_TRANSFER_HTOD) ||
        record.subkind == SIM_COUNTER(BYTES_TRANSFER_DTOH) ||
        record.subkind == SIM_COUNTER(BYTES_TRANSFER_DTOD))
        note_migration(actor, &record);
    else
        note_event(actor, &record);
}

void sim_ledger_allocation(const struct sim_allocation *allocation) {
    note("{\"allocation\":%" PRIu64 ",\"address\":%" PRIuPTR ",\"size_bytes\":%zu}\n",
         allocation->number, allocation->address, allocation->bytes);
}

void sim_ledger_unowned_copies(const struct sim_actor *actor, uint64_t count, uint64_t bytes,
                               uint64_t ns) {
    begin_entry(actor, 0, 0);
    note(",\"cause\":\"fault\",\"htod_bytes\":%" PRIu64 ",\"htod_count\":%" PRIu64
         ",\"copy_ns\":%" PRIu64 "}\n",
         bytes, count, ns);
}

void sim_ledger_kernel(const struct sim_record *record, const uintptr_t *passed, size_t count,
                       uint64_t bytes, uint64_t ns) {
    note("{\"launch\":%" PRIu32 ",\"node\":%" PRIu64 ",\"kernel\":\"%s\",\"passed\":[",
         record->correlation, record->node, record->name);
    for (size_t i = 0; i < count; i++)
        note("%s%" PRIuPTR, i ? "," : "", passed[i]);
    note("],\"in_place_bytes\":%" PRIu64 ",\"in_place_ns\":%" PRIu64 "}\n", bytes, ns);
}

void sim_ledger_write(void) {
    if (!lines || fflush(lines) != 0)
        return;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d.jsonl", sim_settings()->ledger_folder, (int)getpid());
    FILE *file = fopen(path, "we");
    const bool is_written = file && fwrite(text, 1, text_length, file) == text_length;
    sim_require(file && fclose(file) == 0 && is_written, "the ledger cannot be written");
}

const char *sim_thread_region(void) {
    return region + (*region == '/');
}

const char *sim_thread_label(void) {
    return label;
}

void sim_ledger_name(const void *address, const char *name) {
    sim_lock_model();
    const uint64_t owner = main_owner((uintptr_t)address, 1);
    if (owner)
        note("{\"allocation\":%" PRIu64 ",\"name\":\"%s\"}\n", owner, name);
    sim_unlock_model();
}

void sim_ledger_push(const char *name) {
    const size_t length = strlen(region);
    snprintf(region + length, sizeof region - length, "/%s", name);
}

void sim_ledger_pop(void) {
    char *last = strrchr(region, '/');
    if (last)
        *last = '\0';
}

void sim_ledger_label(const char *kernel) {
    label = kernel;
}
