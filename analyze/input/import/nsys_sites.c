#include "analyze/input/import/nsys_sites.h"

#include <stdlib.h>

/* As many arrays of one line as a report keeps apart. */
enum { ARRAYS_MAX = 64 };

struct made {
    uint64_t row;
    struct import_process *process;
    int64_t born, died;
    const struct construct *construct;
    uint32_t directive;
};

struct directive {
    uint64_t process, file, line;
};

/* What one directive allocated. */
struct arrays {
    int64_t first_death;
    uint32_t count;
    bool is_reused;
};

struct in_process {
    uint64_t process, number;
};

struct search {
    VECTOR(struct made) made;              /* by time */
    struct interner keys;                  /* of struct in_process */
    struct map by_address, by_correlation; /* key -> index + 1 */
};

static void read_allocations(struct importer *importer, struct search *search) {
    sqlite3_stmt *const rows = database_select(
        &importer->database, NSYS_ALLOCATIONS,
        "rowid, start, globalPid, address, memKind, memoryOperationType, correlationId",
        "ORDER BY start, rowid");
    while (database_next(&importer->database, rows)) {
        struct import_process *const process = nsys_process(importer, column_u64(rows, 2));
        if (column_u64(rows, 4) != NSYS_MEMORY_MANAGED)
            continue;
        const int64_t time = sqlite3_column_int64(rows, 1);
        const uint32_t address =
            interner_add(&search->keys, &(struct in_process){process->key, column_u64(rows, 3)});
        const uint64_t earlier = map_get(&search->by_address, address).number;
        if (earlier != 0 && earlier <= search->made.count)
            search->made.items[earlier - 1].died = MIN(search->made.items[earlier - 1].died, time);
        if (column_u64(rows, 5) != 0 || column_u64(rows, 6) == 0)
            continue;
        VECTOR_PUSH(&search->made,
                    (struct made){column_u64(rows, 0), process, .born = time, .died = INT64_MAX});
        const struct in_process call = {process->key, column_u64(rows, 6)};
        map_put_number(&search->by_address, address, search->made.count);
        map_put_number(&search->by_correlation, interner_add(&search->keys, &call),
                       search->made.count);
    }
}

/* Only the call knows the thread. A data region around it is too vague to name an array. */
static void find_constructs(struct database *database, const struct nsys_constructs *constructs,
                            struct search *search) {
    struct table_scan *const scan =
        table_scan_begin(database, NSYS_CALLS, "start, globalTid, correlationId");
    for (const struct scanned_row *row; (row = table_scan_next(scan));) {
        const struct in_process call = {row->value[1] >> NSYS_ID_BITS, row->value[2]};
        const uint64_t found =
            map_get(&search->by_correlation, interner_find(&search->keys, &call)).number;
        const struct construct *const construct =
            found ? nsys_construct_at(constructs, row->value[1], (int64_t)row->value[0]) : NULL;
        if (construct && !construct->is_data_region)
            search->made.items[found - 1].construct = construct;
    }
}

/* A report joins allocations that follow one another at one line. Under one directive they may be
 * different variables, so a line that is reused names none of them, and each keeps its own row. */
static struct map sites_of(struct importer *importer, struct nsys_frames *frames,
                           struct search *search) {
    struct interner directives = {.key_size = sizeof(struct directive)};
    struct arrays *const all = allocate(search->made.count + 1, sizeof *all);
    for (size_t i = 0; i < search->made.count; i++) {
        struct made *const made = &search->made.items[i];
        if (!made->construct)
            continue;
        made->directive =
            interner_add(&directives, &(struct directive){made->process->key, made->construct->file,
                                                          made->construct->line});
        struct arrays *const arrays = &all[made->directive];
        if (arrays->count++ == 0)
            arrays->first_death = INT64_MAX;
        arrays->is_reused |= arrays->first_death <= made->born || arrays->count > ARRAYS_MAX;
        arrays->first_death = MIN(arrays->first_death, made->died);
    }
    struct map sites = {0};
    for (size_t i = 0; i < search->made.count; i++) {
        const struct made *const made = &search->made.items[i];
        if (!made->construct || all[made->directive].is_reused)
            continue;
        /* Arrays of one line are told apart by the addresses of their calls. */
        struct nsys_frame frame = nsys_construct_frame(made->construct);
        frame.call = i + 1;
        map_put_number(&sites, made->row,
                       nsys_frame_id(importer, made->process, frames, frame, frame.call));
    }
    interner_finish(&directives);
    free(all);
    return sites;
}

struct map nsys_allocation_sites(struct importer *importer, struct nsys_frames *frames,
                                 const struct nsys_constructs *constructs) {
    if (constructs->all.count == 0 ||
        !database_has(&importer->database, NSYS_ALLOCATIONS, "correlationId"))
        return (struct map){0};
    struct search search = {.keys.key_size = sizeof(struct in_process)};
    read_allocations(importer, &search);
    if (search.made.count > 0)
        find_constructs(&importer->database, constructs, &search);
    const struct map sites = sites_of(importer, frames, &search);
    free(search.made.items);
    interner_finish(&search.keys);
    map_finish(&search.by_address);
    map_finish(&search.by_correlation);
    return sites;
}
