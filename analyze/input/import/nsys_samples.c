/* nsys records only the routine that faulted, such as memcpy, but it also samples call chains
 * periodically. So we take the samples in the same routine within NEARBY_NS of a fault, and give
 * the fault the callers that all of them agree on. */
#include "analyze/input/import/nsys_samples.h"

#include "analyze/base/strings.h"
#include "analyze/input/sqlite/table_scan.h"

#include <stdlib.h>
#include <string.h>

#define SAMPLES "COMPOSITE_EVENTS"
#define CHAINS "SAMPLING_CALLCHAINS"

/* nsys samples about once a millisecond, and its clocks differ by up to two. */
enum { NEARBY_NS = 5000000, CALLERS_MAX = 32 };

/* Chains form a tree that grows from the sampled routine outwards, so that what two samples agree
 * on is their common ancestor. Calls from different lines of one function are the same link. */
struct link {
    uint64_t function, module; /* as in struct nsys_frame */
    uint32_t callee;
    uint32_t depth;
};

struct routine {
    uint64_t process, function, module_name;
};

struct sample {
    int64_t time;
    uint32_t routine;
    uint32_t chain;    /* its outermost link */
    uint32_t agreed;   /* how many callers it shares with the sample before */
    uint32_t last_dip; /* the nearest earlier sample with a lower `agreed`, or 0 */
};

struct nsys_samples {
    struct importer *importer;
    struct nsys_frames *frames;
    bool compares_modules;
    struct interner module_names;
    struct map module_name_ids;
    struct interner routines; /* those that faulted */
    struct interner links;
    struct map stacks;           /* routine and link -> the log's stack + 1 */
    VECTOR(struct sample) taken; /* by routine, then time */
};

static const char *text_of(const struct nsys_samples *samples, uint64_t id_plus_one) {
    return id_plus_one ? importer_text(samples->importer, id_plus_one - 1) : "";
}

/* One table may give a module's path where the other gives its name. */
static struct routine routine_of(struct nsys_samples *samples, uint64_t process, uint64_t function,
                                 uint64_t module) {
    uint64_t name = map_get(&samples->module_name_ids, module).number;
    if (name == 0 && samples->compares_modules) {
        name = interner_add(&samples->module_names, file_name_of(text_of(samples, module)));
        map_put_number(&samples->module_name_ids, module, name);
    }
    return (struct routine){process, function, name};
}

/* As "[Max depth]", "[Broken backtraces]" or "[Unknown]". */
static bool is_placeholder(const char *function) {
    return *function == '[' || *function == '\0';
}

static void find_routines(struct nsys_samples *samples) {
    struct table_scan *const scan = table_scan_begin(&samples->importer->database, NSYS_CPU_FAULTS,
                                                     "globalPid, CpuInstruction, module?");
    for (const struct scanned_row *row; (row = table_scan_next(scan));) {
        const struct routine routine = routine_of(samples, row->value[0] >> NSYS_ID_BITS,
                                                  optional_id(row, 1), optional_id(row, 2));
        if (!is_placeholder(text_of(samples, routine.function)))
            interner_add(&samples->routines, &routine);
    }
}

static const struct link *link_at(const struct nsys_samples *samples, uint32_t id) {
    return interner_key(&samples->links, id);
}

static uint32_t depth_of(const struct nsys_samples *samples, uint32_t chain) {
    return chain ? link_at(samples, chain)->depth : 0;
}

/* Chains from the CPU's branch records go on past the entry point, with calls long returned. */
static bool is_entry_point(const char *function) {
    return strcmp(function, "main") == 0 || strcmp(function, "MAIN_") == 0 ||
           strcmp(function, "MAIN__") == 0;
}

/* A sample while its rows are read, innermost first. */
struct reading {
    int64_t id;
    uint64_t process;
    struct sample sample;
    bool is_over;
};

static void read_link(struct nsys_samples *samples, struct reading *reading, sqlite3_stmt *row) {
    struct sample *const sample = &reading->sample;
    const uint64_t function = column_is_null(row, 1) ? 0 : column_u64(row, 1) + 1;
    const uint64_t module = column_is_null(row, 2) ? 0 : column_u64(row, 2) + 1;
    const char *const name = text_of(samples, function);
    if (sample->routine == 0) {
        /* Skip kernel frames: a thread that waits for its page is in the kernel, called from the
         * routine that faulted. */
        if (column_u64(row, 3) != 0 || has_prefix(text_of(samples, module), "[kernel"))
            return;
        const struct routine routine = routine_of(samples, reading->process, function, module);
        sample->routine = interner_find(&samples->routines, &routine);
        reading->is_over = sample->routine == 0 || is_entry_point(name);
    } else if (column_u64(row, 4) != 0 || is_placeholder(name)) {
        reading->is_over = true;
    } else {
        const struct link link = {function, module, sample->chain,
                                  depth_of(samples, sample->chain) + 1};
        sample->chain = interner_add(&samples->links, &link);
        reading->is_over = link.depth == CALLERS_MAX || is_entry_point(name);
    }
}

/* A sample without callers is no evidence for or against any caller. */
static void keep(struct nsys_samples *samples, const struct reading *reading) {
    if (reading->sample.chain != 0 && samples->taken.count < UINT32_MAX)
        VECTOR_PUSH(&samples->taken, reading->sample);
}

/* Both tables are read in order of id, so the join needs neither an index nor memory. */
static void read_samples(struct nsys_samples *samples) {
    struct database *const database = &samples->importer->database;
    sqlite3_stmt *const events =
        database_select(database, SAMPLES, "id, start, globalTid", "ORDER BY id");
    sqlite3_stmt *const links = database_select(
        database, CHAINS, "id, symbol, module?, kernelMode?, specialEntry?",
        "WHERE id IN (SELECT id FROM " CHAINS " WHERE symbol IN (SELECT CpuInstruction "
        "FROM " NSYS_CPU_FAULTS ")) ORDER BY id, stackDepth");
    bool has_event = database_step(database, events);
    struct reading reading = {0};
    for (bool is_first = true; database_next(database, links); is_first = false) {
        const int64_t id = sqlite3_column_int64(links, 0);
        if (is_first || id != reading.id) {
            keep(samples, &reading);
            while (has_event && sqlite3_column_int64(events, 0) < id)
                has_event = database_step(database, events);
            reading = (struct reading){
                .id = id, .is_over = !has_event || sqlite3_column_int64(events, 0) != id};
            if (!reading.is_over) {
                reading.sample.time = sqlite3_column_int64(events, 1);
                reading.process = column_u64(events, 2) >> NSYS_ID_BITS;
            }
        }
        if (!reading.is_over)
            read_link(samples, &reading, links);
    }
    keep(samples, &reading);
    sqlite3_finalize(events);
}

static int compare_samples(const void *left, const void *right, void *context) {
    (void)context;
    const struct sample *const a = left;
    const struct sample *const b = right;
    return a->routine != b->routine ? COMPARE(a->routine, b->routine) : COMPARE(a->time, b->time);
}

static uint32_t shared_depth(const struct nsys_samples *samples, uint32_t a, uint32_t b) {
    while (a != b) {
        if (depth_of(samples, a) >= depth_of(samples, b))
            a = link_at(samples, a)->callee;
        else
            b = link_at(samples, b)->callee;
    }
    return depth_of(samples, a);
}

/* Sets `agreed` and `last_dip`. Following last_dip finds the lowest agreement in a range of samples
 * in at most CALLERS_MAX steps, however many samples there are. */
static void compare_neighbours(struct nsys_samples *samples) {
    struct sample *const taken = samples->taken.items;
    for (uint32_t i = 1; i < samples->taken.count; i++) {
        taken[i].agreed = shared_depth(samples, taken[i - 1].chain, taken[i].chain);
        uint32_t dip = i - 1;
        while (dip != 0 && taken[dip].agreed >= taken[i].agreed)
            dip = taken[dip].last_dip;
        taken[i].last_dip = dip;
    }
}

struct nsys_samples *nsys_samples_load(struct importer *importer, struct nsys_frames *frames) {
    static const char *const needed[][2] = {{CHAINS, "id"},
                                            {CHAINS, "symbol"},
                                            {CHAINS, "stackDepth"},
                                            {SAMPLES, "id"},
                                            {SAMPLES, "start"},
                                            {SAMPLES, "globalTid"},
                                            {NSYS_CPU_FAULTS, "CpuInstruction"}};
    struct database *const database = &importer->database;
    for (size_t i = 0; i < COUNT_OF(needed); i++) {
        if (!database_has(database, needed[i][0], needed[i][1]))
            return NULL;
    }
    struct nsys_samples *const samples = allocate(1, sizeof *samples);
    *samples =
        (struct nsys_samples){.importer = importer,
                              .frames = frames,
                              .compares_modules = database_has(database, CHAINS, "module") &&
                                                  database_has(database, NSYS_CPU_FAULTS, "module"),
                              .routines.key_size = sizeof(struct routine),
                              .links.key_size = sizeof(struct link)};
    find_routines(samples);
    if (interner_count(&samples->routines) > 0)
        read_samples(samples);
    if (samples->taken.count == 0) {
        nsys_samples_destroy(samples);
        return NULL;
    }
    VECTOR_SORT(&samples->taken, compare_samples, NULL);
    compare_neighbours(samples);
    return samples;
}

void nsys_samples_destroy(struct nsys_samples *samples) {
    if (!samples)
        return;
    interner_finish(&samples->module_names);
    map_finish(&samples->module_name_ids);
    interner_finish(&samples->routines);
    interner_finish(&samples->links);
    map_finish(&samples->stacks);
    free(samples->taken.items);
    free(samples);
}

static size_t first_from(const struct nsys_samples *samples, uint32_t routine, int64_t time) {
    const struct sample wanted = {.time = time, .routine = routine};
    size_t low = 0;
    for (size_t high = samples->taken.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (compare_samples(&samples->taken.items[middle], &wanted, NULL) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint32_t agreed_chain(const struct nsys_samples *samples, uint32_t routine, int64_t time) {
    if (time < INT64_MIN + NEARBY_NS || time >= INT64_MAX - NEARBY_NS)
        return 0;
    const size_t first = first_from(samples, routine, time - NEARBY_NS);
    const size_t end = first_from(samples, routine, time + NEARBY_NS + 1);
    if (first == end)
        return 0;
    const struct sample *const taken = samples->taken.items;
    uint32_t depth = CALLERS_MAX;
    for (size_t i = end - 1; i > first; i = taken[i].last_dip)
        depth = taken[i].agreed;
    uint32_t chain = taken[first].chain;
    while (depth_of(samples, chain) > depth)
        chain = link_at(samples, chain)->callee;
    return chain;
}

static uint32_t stack_of(struct nsys_samples *samples, struct import_process *process,
                         uint32_t chain) {
    uint32_t stack = 0;
    for (const struct link *link; (link = link_at(samples, chain)); chain = link->callee) {
        /* nsys names an unresolved frame by its address. Such a frame is kept only if a named one
         * lies further out. */
        const char *const name = text_of(samples, link->function);
        const bool is_unresolved = has_prefix(name, "0x");
        if (stack != 0 || !is_unresolved)
            stack = nsys_frame_id(samples->importer, process, samples->frames,
                                  (struct nsys_frame){.caller = stack,
                                                      .function = link->function,
                                                      .module = link->module,
                                                      .inference = UM_INFERRED_FROM_SAMPLES},
                                  is_unresolved ? strtoull(name, NULL, 16) : 0);
    }
    return stack;
}

uint32_t nsys_sampled_callers(struct nsys_samples *samples, struct import_process *process,
                              const struct nsys_frame *fault, int64_t time) {
    const struct routine key = routine_of(samples, process->key, fault->function, fault->module);
    const uint32_t routine = interner_find(&samples->routines, &key);
    const uint32_t chain = agreed_chain(samples, routine, time);
    const uint64_t both = (uint64_t)routine << 32 | chain;
    if (map_get(&samples->stacks, both).number == 0)
        map_put_number(&samples->stacks, both, (uint64_t)stack_of(samples, process, chain) + 1);
    return (uint32_t)(map_get(&samples->stacks, both).number - 1);
}
