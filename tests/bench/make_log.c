/* Makes the large logs that the analyzer's benchmark reads.
 *
 *   make_log repeat COUNT OUT LOG    LOG, over and over in time
 *   make_log KIND COUNT OUT          COUNT allocations that each fault in 64 KiB; KIND is
 *                                    short-lived, unnamed (as in an import) or live (never freed)
 */
#include "analyze/base/memory.h"
#include "analyze/input/log/log_reader.h"
#include "lib/format/log_writer.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEVEL = 3 /* the collector's */,
    PAGE = 4 << 10,
    SIZE = 64 << 10,
    STEP_NS = 200000,
    SITES = 20
};

static bool write_block(void *file, const uint8_t *bytes, size_t size) {
    return fwrite(bytes, 1, size, file) == size;
}

static bool append_once(struct um_log_writer *writer, int file, uint64_t round) {
    struct failure failure;
    struct log_reader *const reader = log_reader_create(file, &failure);
    if (!reader)
        return false;
    const uint64_t shift = round * (log_reader_state(reader).last_time + STEP_NS);
    for (enum um_stream stream = round ? UM_STREAM_HOST : UM_STREAM_META; stream < UM_STREAM_COUNT;
         stream++) {
        const struct um_event *events;
        for (size_t count; (count = log_reader_read(reader, stream, &events));) {
            for (size_t i = 0; i < count; i++) {
                struct um_event event = events[i];
                event.time += shift;
                um_log_writer_append(writer, &event);
            }
        }
    }
    log_reader_destroy(reader);
    return true;
}

static void append_allocations(struct um_log_writer *writer, const char *kind, uint32_t count) {
    const bool is_freed = strcmp(kind, "live") != 0;
    const bool has_sites = strcmp(kind, "unnamed") != 0;
    const struct um_event definitions[] = {
        {.type = UM_EVENT_PROCESS,
         .process = {.pid = 1, .rank = -1, .page_size = PAGE, .command = um_text_of(kind)}},
        {.type = UM_EVENT_COVERAGE,
         .coverage = {(2U << UM_COUNTER_DTOD) - 2, UM_FEATURE_CUDA | UM_FEATURE_CONTEXT |
                                                       UM_FEATURE_ALLOCATIONS |
                                                       UM_FEATURE_ADDRESSES}},
        {.type = UM_EVENT_STRING, .string = {1, um_text_of("app.cc")}}};
    for (size_t i = 0; i < COUNT_OF(definitions); i++)
        um_log_writer_append(writer, &definitions[i]);
    for (uint32_t site = 1; site <= SITES; site++)
        um_log_writer_append(writer,
                             &(struct um_event){.type = UM_EVENT_FRAME,
                                                .frame = {.id = site, .file = 1, .line = site}});
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t time = (uint64_t)i * STEP_NS;
        const uint64_t address = (UINT64_C(1) << 46) + (uint64_t)(is_freed ? i % 64 : i) * SIZE;
        const struct um_event events[] = {
            {time, UM_EVENT_ALLOCATE,
             .allocate = {1, address, SIZE, .stack = has_sites ? i % SITES + 1 : 0}},
            {time + 1000, UM_EVENT_CPU_FAULT,
             .cpu_fault = {.address = address, .access = UM_ACCESS_WRITE}},
            {time + 50000, UM_EVENT_GPU_FAULT,
             .gpu_fault = {address, UM_ACCESS_READ, 8, 60000 + i % 977, 0}},
            {time + 60000, UM_EVENT_MIGRATION,
             .migration = {UM_COUNTER_HTOD, UM_CAUSE_FAULT, address, PAGE, 1900}},
            {time + 62000, UM_EVENT_MIGRATION,
             .migration = {UM_COUNTER_HTOD, UM_CAUSE_DRIVER_PREFETCH, address + PAGE, SIZE - PAGE,
                           6000}},
            {time + 150000, UM_EVENT_FREE, .free = {1, address, 0}}};
        for (size_t k = 0; k < COUNT_OF(events) - !is_freed; k++)
            um_log_writer_append(writer, &events[k]);
    }
}

int main(int count, char **arguments) {
    FILE *const out = count >= 4 ? fopen(arguments[3], "w") : NULL;
    struct um_log_writer *const writer = out ? um_log_writer_create(write_block, out, LEVEL) : NULL;
    if (!writer)
        return EXIT_FAILURE;
    const uint32_t times = (uint32_t)strtoul(arguments[2], NULL, 10);
    bool is_fine = true;
    if (count == 5) {
        const int file = open(arguments[4], O_RDONLY);
        for (uint32_t round = 0; is_fine && round < times; round++)
            is_fine = append_once(writer, file, round);
    } else {
        append_allocations(writer, arguments[1], times);
    }
    is_fine = um_log_writer_end(writer, 0) && is_fine;
    um_log_writer_destroy(writer);
    return fclose(out) == 0 && is_fine ? EXIT_SUCCESS : EXIT_FAILURE;
}
