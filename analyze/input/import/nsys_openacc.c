#include "analyze/input/import/nsys_openacc.h"

#include <stdlib.h>
#include <string.h>

enum { ENTER_DATA = 11, EXIT_DATA = 12 };

static void read_events(struct nsys_constructs *constructs, struct database *database,
                        const char *table) {
    static const char *const needed[] = {"start", "end", "globalTid", "srcFile", "lineNo"};
    for (size_t i = 0; i < COUNT_OF(needed); i++) {
        if (!database_has(database, table, needed[i]))
            return;
    }
    struct table_scan *const scan = table_scan_begin(
        database, table, "start, end, globalTid, srcFile, lineNo, funcName?, eventKind?");
    for (const struct scanned_row *row; (row = table_scan_next(scan));) {
        const struct construct event = {.start = (int64_t)row->value[0],
                                        .end = (int64_t)row->value[1],
                                        .thread = row->value[2],
                                        .file = optional_id(row, 3),
                                        .line = (uint32_t)row->value[4],
                                        .function = optional_id(row, 5),
                                        .kind = (uint8_t)row->value[6]};
        const bool is_of_use =
            event.end > event.start || event.kind == ENTER_DATA || event.kind == EXIT_DATA;
        if (is_of_use && event.file != 0 && (int32_t)event.line > 0)
            VECTOR_PUSH(&constructs->all, event);
    }
}

static int compare_constructs(const void *left, const void *right, void *context) {
    (void)context;
    const struct construct *const a = left;
    const struct construct *const b = right;
    if (a->thread != b->thread)
        return COMPARE(a->thread, b->thread);
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->end != b->end ? COMPARE(b->end, a->end)
                            : COMPARE(b->is_data_region, a->is_data_region);
}

/* A structured data construct enters and exits under the same line, which gives a region. The
 * directives `enter data` and `exit data` have different lines, and give none. */
static void add_data_regions(struct nsys_constructs *constructs) {
    struct directive {
        uint64_t thread, file, function, line;
    };
    struct interner directives = {.key_size = sizeof(struct directive)};
    struct map entries = {0}; /* directive -> the index + 1 of its latest open entry */
    const size_t count = constructs->all.count;
    for (size_t i = 0; i < count; i++) {
        struct construct *const event = &constructs->all.items[i];
        if (event->kind != ENTER_DATA && event->kind != EXIT_DATA)
            continue;
        const uint32_t directive =
            interner_add(&directives, &(struct directive){event->thread, event->file,
                                                          event->function, event->line});
        const uint32_t open = (uint32_t)map_get(&entries, directive).number;
        if (event->kind == ENTER_DATA) {
            event->outer = open;
            map_put_number(&entries, directive, i + 1);
        } else if (open != 0) {
            struct construct region = constructs->all.items[open - 1];
            if (region.outer != 0)
                map_put_number(&entries, directive, region.outer);
            else
                map_remove(&entries, directive);
            region.end = event->end;
            region.is_data_region = true;
            VECTOR_PUSH(&constructs->all, region);
        }
    }
    interner_finish(&directives);
    map_finish(&entries);
}

/* Goes outwards from the construct at `position` (its index + 1) to the first that is open at
 * `time`. */
static uint32_t open_from(const struct nsys_constructs *constructs, uint32_t position,
                          uint64_t thread, int64_t time) {
    const struct construct *const all = constructs->all.items;
    if (position == 0 || all[position - 1].thread != thread)
        return 0;
    while (position != 0 && all[position - 1].end <= time)
        position = all[position - 1].outer;
    return position;
}

void nsys_constructs_init(struct nsys_constructs *constructs, struct database *database) {
    *constructs = (struct nsys_constructs){0};
    read_events(constructs, database, "CUPTI_ACTIVITY_KIND_OPENACC_OTHER");
    read_events(constructs, database, "CUPTI_ACTIVITY_KIND_OPENACC_DATA");
    read_events(constructs, database, "CUPTI_ACTIVITY_KIND_OPENACC_LAUNCH");
    if (constructs->all.count == 0)
        return;
    VECTOR_SORT(&constructs->all, compare_constructs, NULL);
    add_data_regions(constructs);
    VECTOR_SORT(&constructs->all, compare_constructs, NULL);
    for (uint32_t i = 0; i < constructs->all.count; i++) {
        struct construct *const construct = &constructs->all.items[i];
        construct->outer = open_from(constructs, i, construct->thread, construct->start);
    }
}

void nsys_constructs_finish(struct nsys_constructs *constructs) {
    free(constructs->all.items);
}

const struct construct *nsys_construct_at(const struct nsys_constructs *constructs, uint64_t thread,
                                          int64_t time) {
    uint32_t begun = 0;
    for (uint32_t high = (uint32_t)constructs->all.count; begun < high;) {
        const uint32_t middle = begun + (high - begun) / 2;
        const struct construct *const other = &constructs->all.items[middle];
        if (other->thread < thread || (other->thread == thread && other->start <= time))
            begun = middle + 1;
        else
            high = middle;
    }
    const uint32_t position = open_from(constructs, begun, thread, time);
    return position ? &constructs->all.items[position - 1] : NULL;
}

/* The frame is marked exact, so that a user's function is not taken for CUDA's because of its
 * name. */
struct nsys_frame nsys_construct_frame(const struct construct *construct) {
    return (struct nsys_frame){.function = construct->function,
                               .file = construct->file,
                               .line = construct->line,
                               .is_exact = true,
                               .inference = construct->is_data_region ? UM_INFERRED_FROM_DATA_REGION
                                                                      : UM_NOT_INFERRED};
}

/* "solve" is "solve", "solve_" or "module_solve_" in Fortran, and "space::solve(int)" in C++. */
bool nsys_construct_is_in(const struct importer *importer, const struct construct *construct,
                          const char *symbol) {
    const char *const name =
        construct->function ? importer_text(importer, construct->function - 1) : "";
    for (const char *at = symbol; *name && (at = strstr(at, name)); at++) {
        const char *const rest = at + strlen(name);
        const bool is_fortran = strcmp(rest, "_") == 0;
        if ((at == symbol || strchr(is_fortran ? "_" : ": ", at[-1])) &&
            (is_fortran || *rest == '\0' || *rest == '(' || *rest == '<'))
            return true;
    }
    return false;
}
