/* Makes logs of the shapes that strain the analyzer most: make_cliff SHAPE COUNT OUT. */
#include "analyze/base/memory.h"
#include "lib/format/log_writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEVEL = 1,
    PAGE = 4 << 10,
    BLOCK = 2 << 20,
    STEP_NS = 200000,
    MAIN_THREAD = 1,
    SITE = 1,
    ARRAYS = 4,
    RANGES_OPEN = 100,
    CROWD = 4096,
    TILES = 8192,
    QUEUED = 4000,
};

static const uint64_t base = UINT64_C(1) << 46;
static struct um_log_writer *writer;
static uint32_t last_string, last_correlation;

#define ADD(time_, TYPE, member, ...) \
    um_log_writer_append(             \
        writer,                       \
        &(struct um_event){.time = (time_), .type = UM_EVENT_##TYPE, .member = {__VA_ARGS__}})

static uint32_t string(const char *text) {
    ADD(0, STRING, string, ++last_string, um_text_of(text));
    return last_string;
}

static uint32_t numbered(const char *stem, uint32_t number) {
    char text[64];
    snprintf(text, sizeof text, "%s %u", stem, number);
    return string(text);
}

static uint64_t time_of(uint32_t step) {
    return ((uint64_t)step + 1) * STEP_NS;
}

static void allocate_arrays(uint64_t bytes) {
    for (uint32_t i = 0; i < ARRAYS; i++) {
        ADD(1, ALLOCATE, allocate, MAIN_THREAD, base + i * bytes, bytes);
        ADD(1, NAME, name, MAIN_THREAD, base + i * bytes, numbered("array", i));
    }
}

/* A kernel pulls some bytes to the GPU, and the host pulls them back. */
static void bounce(uint64_t time, uint32_t thread, uint32_t kernel, uint64_t address,
                   uint64_t bytes) {
    ADD(time + 1000, LAUNCH, launch, thread, ++last_correlation, SITE, 0);
    ADD(time + 5000, OPERATION, operation, 80000, last_correlation, kernel);
    ADD(time + 10000, GPU_FAULT, gpu_fault, address, UM_ACCESS_WRITE, 8, 60000 + time % 977, 0);
    ADD(time + 20000, MIGRATION, migration, UM_COUNTER_HTOD, UM_CAUSE_FAULT, address, bytes,
        30000 + time % 991);
    ADD(time + 100000, CPU_FAULT, cpu_fault, address, SITE, UM_ACCESS_READ);
    ADD(time + 110000, MIGRATION, migration, UM_COUNTER_DTOH, UM_CAUSE_FAULT, address, bytes,
        30000 + time % 983);
}

static void bounce_array(uint32_t step, uint32_t thread, uint32_t kernel) {
    bounce(time_of(step), thread, kernel, base + (uint64_t)(step % ARRAYS) * BLOCK, 16 * PAGE);
}

static void add_steps(uint32_t count) {
    allocate_arrays(BLOCK);
    const uint32_t kernel = string("advance");
    for (uint32_t i = 0; i < count; i++) {
        ADD(time_of(i), PUSH, push, MAIN_THREAD, numbered("step", i));
        bounce_array(i, MAIN_THREAD, kernel);
        ADD(time_of(i + 1) - 1, POP, pop, MAIN_THREAD);
    }
}

/* As a JIT compiler names them: no two are alike even without their numbers. */
static void add_kernels(uint32_t count) {
    allocate_arrays(BLOCK);
    for (uint32_t i = 0; i < count; i++) {
        char name[64];
        snprintf(name, sizeof name, "_ZN3jit15fused_%08xkEPdPKdm", i * 2654435761U);
        bounce_array(i, MAIN_THREAD, string(name));
    }
}

static void add_overlapping(uint32_t count) {
    allocate_arrays(BLOCK);
    const uint32_t kernel = string("serve");
    for (uint32_t i = 0; i < count + RANGES_OPEN; i++) {
        if (i >= RANGES_OPEN)
            ADD(time_of(i), RANGE_END, range_end, MAIN_THREAD, i - RANGES_OPEN + 1);
        if (i >= count)
            continue;
        ADD(time_of(i), RANGE_START, range_start, MAIN_THREAD, i + 1, numbered("request", i));
        bounce_array(i, MAIN_THREAD, kernel);
    }
}

static void add_threads(uint32_t count) {
    ADD(0, COVERAGE, coverage, 0, UM_FEATURE_FAULT_STACKS);
    allocate_arrays(BLOCK);
    const uint32_t kernel = string("work");
    for (uint32_t i = 0; i < count; i++) {
        ADD(time_of(i), PUSH, push, i + 2, numbered("worker", i));
        bounce_array(i, i + 2, kernel);
        ADD(time_of(i) + 99000, FAULT_SAMPLE, fault_sample, i + 2,
            base + (uint64_t)(i % ARRAYS) * BLOCK, SITE);
    }
}

static void migrate_block(uint32_t count) {
    const uint32_t kernel = string("update");
    for (uint32_t i = 0; i < count / 2; i++)
        bounce(time_of(i), MAIN_THREAD, kernel, base, BLOCK);
}

/* Without sites, as in an import, each allocation is a row. */
static void add_crowd(uint32_t count) {
    for (uint64_t at = 0; at < BLOCK; at += BLOCK / CROWD)
        ADD(1, ALLOCATE, allocate, MAIN_THREAD, base + at, BLOCK / CROWD);
    migrate_block(count);
}

static void add_padded_crowd(uint32_t count) {
    for (uint64_t at = 0; at < BLOCK; at += BLOCK / CROWD)
        ADD(1, ALLOCATE, allocate, MAIN_THREAD, base + at, 8 + at % 499, .stack = SITE);
    migrate_block(count);
}

static uint64_t tile(uint32_t number) {
    return base + (uint64_t)(number % TILES) * BLOCK;
}

static void prefetch(uint64_t time, uint64_t address) {
    ADD(time, CALL, call, MAIN_THREAD, UM_CALL_PREFETCH, address, BLOCK, SITE,
        .location = UM_LOCATION_DEVICE);
}

static void evict(uint32_t step) {
    ADD(time_of(step), MIGRATION, migration, UM_COUNTER_DTOH, UM_CAUSE_EVICTION,
        tile(step + TILES / 2), BLOCK, 80000);
}

static void add_evictions(uint32_t count) {
    allocate_arrays((uint64_t)TILES * BLOCK / ARRAYS);
    for (uint32_t i = 0; i < count; i++)
        evict(i);
}

/* No arrival says which of the prefetches the room is for. */
static void add_queued(uint32_t count) {
    add_evictions(count);
    for (uint32_t i = 0; i < QUEUED; i++)
        prefetch(2 + i, tile(i));
}

static void add_tiles(uint32_t count) {
    allocate_arrays((uint64_t)TILES * BLOCK / ARRAYS);
    for (uint32_t i = 0; i < count; i++) {
        evict(i);
        ADD(time_of(i) + 90000, MIGRATION, migration, UM_COUNTER_HTOD, UM_CAUSE_USER_PREFETCH,
            tile(i), BLOCK, 80000);
    }
}

/* The host keeps far ahead of the prefetch that is running. */
static void add_queued_tiles(uint32_t count) {
    add_tiles(count);
    for (uint32_t i = 0; i < count; i++)
        prefetch(i < QUEUED ? 2 + i : time_of(i - QUEUED), tile(i));
}

/* All are launched before the first begins. */
static void add_pending(uint32_t count) {
    allocate_arrays(BLOCK);
    for (uint32_t i = 1; i <= count; i++)
        ADD(i, LAUNCH, launch, MAIN_THREAD, i, SITE, 0);
    ADD(time_of(count), OPERATION, operation, 80000, 1, string("first"));
    ADD(time_of(count) + 1, MIGRATION, migration, UM_COUNTER_HTOD, UM_CAUSE_FAULT, base, PAGE,
        1000);
}

/* `count` is in GiB. */
static void add_huge(uint32_t count) {
    const uint32_t blocks = count * (uint32_t)((1 << 30) / BLOCK);
    ADD(1, ALLOCATE, allocate, MAIN_THREAD, base, (uint64_t)blocks * BLOCK, .stack = SITE);
    for (uint32_t i = 0; i < 2 * blocks; i++)
        ADD(time_of(i), MIGRATION, migration, i < blocks ? UM_COUNTER_HTOD : UM_COUNTER_DTOH,
            UM_CAUSE_FAULT, base + (uint64_t)(i < blocks ? i : i - blocks) * BLOCK, BLOCK, 90000);
}

/* As many named pieces as prefetches of the whole pool. */
static void add_pool(uint32_t count) {
    const uint64_t bytes = (uint64_t)count * PAGE;
    ADD(1, ALLOCATE, allocate, MAIN_THREAD, base, bytes, .stack = SITE);
    for (uint32_t i = 0; i < count; i++)
        ADD(2, PIECE, piece, MAIN_THREAD, base + (uint64_t)i * PAGE, PAGE, numbered("piece", i),
            .source = UM_PIECE_NVTX);
    for (uint32_t i = 0; i < count; i++)
        ADD(time_of(i), CALL, call, MAIN_THREAD, UM_CALL_PREFETCH, base, bytes, SITE,
            .location = UM_LOCATION_DEVICE);
    for (uint64_t at = 0; at < bytes; at += BLOCK)
        ADD(time_of(0) + 1 + at / BLOCK, MIGRATION, migration, UM_COUNTER_HTOD,
            UM_CAUSE_USER_PREFETCH, base + at, MIN(BLOCK, bytes - at), 80000);
}

/* Each call path stays alive, and an eviction follows each. */
static void add_device_paths(uint32_t count) {
    allocate_arrays((uint64_t)TILES * BLOCK / ARRAYS);
    const uint32_t file = string("model.cc");
    for (uint32_t i = 0; i < count; i++) {
        ADD(0, FRAME, frame, .id = SITE + 1 + i, .caller = SITE, .file = file, .line = i + 1);
        ADD(time_of(i) - 1, DEVICE_MEMORY, device_memory, PAGE, SITE + 1 + i);
        evict(i);
    }
}

/* Each array is made by another path: a script's lines, above the frames of an installed package.
 */
static void add_python_paths(uint32_t count) {
    enum { LINES = 500, PACKAGE_FRAMES = 8 };
    const uint32_t script = string("/home/user/train.py"), function = string("forward");
    const uint32_t package = string("/usr/lib/python3.12/site-packages/cupy/_core/memory.py");
    uint32_t id = SITE;
    for (uint32_t i = 0, outer = 0; i < count; i++) {
        if (i % LINES == 0) {
            outer = ++id;
            ADD(0, FRAME, frame, .id = outer, .function = function, .file = script,
                .line = LINES + 1 + i / LINES);
        }
        for (uint32_t depth = 0; depth <= PACKAGE_FRAMES; depth++, id++)
            ADD(0, FRAME, frame, .id = id + 1, .caller = depth ? id : outer, .function = function,
                .file = depth ? package : script, .line = depth ? depth : i % LINES + 1);
        ADD(time_of(i), ALLOCATE, allocate, MAIN_THREAD, base, BLOCK, .stack = id);
        ADD(time_of(i) + 20000, MIGRATION, migration, UM_COUNTER_HTOD, UM_CAUSE_FAULT, base, BLOCK,
            90000);
        ADD(time_of(i) + 150000, FREE, free, MAIN_THREAD, base);
    }
}

static const struct shape {
    const char *name;
    void (*add)(uint32_t count);
} shapes[] = {{"steps", add_steps},
              {"kernels", add_kernels},
              {"overlapping", add_overlapping},
              {"threads", add_threads},
              {"crowd", add_crowd},
              {"padded-crowd", add_padded_crowd},
              {"evictions", add_evictions},
              {"queued", add_queued},
              {"tiles", add_tiles},
              {"queued-tiles", add_queued_tiles},
              {"pending", add_pending},
              {"huge", add_huge},
              {"pool", add_pool},
              {"device-paths", add_device_paths},
              {"python-paths", add_python_paths}};

static bool write_block(void *file, const uint8_t *bytes, size_t size) {
    return fwrite(bytes, 1, size, file) == size;
}

int main(int count, char **arguments) {
    const struct shape *shape = NULL;
    for (size_t i = 0; count == 4 && i < COUNT_OF(shapes); i++)
        shape = strcmp(shapes[i].name, arguments[1]) == 0 ? &shapes[i] : shape;
    FILE *const out = shape ? fopen(arguments[3], "w") : NULL;
    writer = out ? um_log_writer_create(write_block, out, LEVEL) : NULL;
    if (!writer)
        return EXIT_FAILURE;
    ADD(0, PROCESS, process, .pid = 1, .rank = -1, .page_size = PAGE,
        .command = um_text_of(shape->name));
    ADD(0, COVERAGE, coverage, (2U << UM_COUNTER_DTOD) - 2,
        UM_FEATURE_CUDA | UM_FEATURE_CONTEXT | UM_FEATURE_ALLOCATIONS | UM_FEATURE_ADDRESSES |
            UM_FEATURE_OPERATIONS);
    const uint32_t file = string("app.cc");
    ADD(0, FRAME, frame, .id = SITE, .file = file, .line = 1);
    shape->add((uint32_t)strtoul(arguments[2], NULL, 10));
    const bool is_fine = um_log_writer_end(writer, 0);
    um_log_writer_destroy(writer);
    return fclose(out) == 0 && is_fine ? EXIT_SUCCESS : EXIT_FAILURE;
}
