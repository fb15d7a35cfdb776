/* Caliper's text format, for SPOT, Thicket and Hatchet. */
#include "analyze/base/clean_text.h"
#include "analyze/base/strings.h"
#include "analyze/output/paths/path_tree.h"
#include "analyze/output/report/description.h"
#include "analyze/output/report/format.h"

#include <inttypes.h>
#include <stdlib.h>

/* Nodes that every reader knows. */
enum { TYPE_INT = 1, TYPE_UINT = 2, TYPE_STRING = 3, NAME = 8, PROPERTIES = 10, FIRST_NODE = 12 };
enum { AS_VALUE = 1, NESTED = 256, GLOBAL = 512, AGGREGATABLE = 2048 };
enum { EXCLUSIVE, INCLUSIVE, SCOPE_COUNT };

struct cali {
    FILE *out;
    struct buffer line;
    struct interner names; /* of attributes */
    uint32_t next_node;
    uint32_t last_global;
    uint32_t metric_attributes[SCOPE_COUNT][METRIC_COUNT];
    struct buffer metric_list;
};

/* Of the control characters, the format has an escape only for the newline. */
static void add_escaped(struct buffer *out, const char *text) {
    while (*text) {
        char *const part = copy_text(text, strcspn(text, "\n"));
        struct buffer printable = {0};
        buffer_add_printable(&printable, part);
        for (size_t i = 0; i < printable.size; i++) {
            buffer_add(out, strchr(",=\\", printable.data[i]) ? "\\" : "");
            buffer_append(out, &printable.data[i], 1);
        }
        text += strlen(part);
        buffer_add(out, *text ? "\\n" : "");
        text += *text != '\0';
        buffer_finish(&printable);
        free(part);
    }
}

static uint32_t write_node(struct cali *cali, uint32_t parent, uint32_t attribute,
                           const char *data) {
    buffer_printf(&cali->line, "__rec=node,id=%u,attr=%u,data=", cali->next_node, attribute);
    add_escaped(&cali->line, data);
    if (parent)
        buffer_printf(&cali->line, ",parent=%u", parent);
    buffer_add(&cali->line, "\n");
    flush_text(cali->out, &cali->line);
    return cali->next_node++;
}

static uint32_t write_number(struct cali *cali, uint32_t parent, uint32_t attribute,
                             uint64_t number) {
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, number);
    return write_node(cali, parent, attribute, text);
}

/* A user's key can equal a name that is taken, or one that readers give a meaning. */
static uint32_t declare(struct cali *cali, uint32_t type, unsigned properties, const char *name) {
    struct buffer unique = {0};
    buffer_add(&unique, has_prefix(name, "cali.") || strcmp(name, "path") == 0 ? "user." : "");
    buffer_add(&unique, name);
    while (interner_find(&cali->names, unique.data))
        buffer_add(&unique, ".user");
    interner_add(&cali->names, unique.data);
    const uint32_t attribute =
        write_node(cali, write_number(cali, type, PROPERTIES, properties), NAME, unique.data);
    buffer_finish(&unique);
    return attribute;
}

static void write_global(void *context, const char *key, const char *value) {
    struct cali *const cali = context;
    const uint32_t attribute = declare(cali, TYPE_STRING, GLOBAL, key);
    cali->last_global = write_node(cali, cali->last_global, attribute, value);
}

static void write_global_number(struct cali *cali, uint32_t type, const char *key, uint64_t value) {
    const uint32_t attribute = declare(cali, type, GLOBAL, key);
    cali->last_global = write_number(cali, cali->last_global, attribute, value);
}

static void write_globals(struct cali *cali, const struct report *report) {
    write_global(cali, "spot.metrics", buffer_string(&cali->metric_list));
    write_global_number(cali, TYPE_INT, "spot.format.version", 2);
    const uint32_t adiak_type = declare(cali, TYPE_STRING, GLOBAL, "adiak.type");
    write_global_number(cali, write_node(cali, TYPE_UINT, adiak_type, "date"), "launchdate",
                        run_launch_time(&report->run) / 1000000000);
    write_global_number(cali, TYPE_INT, "jobsize", report->run.ranks.count);
    write_global_number(cali, TYPE_INT, "umprof.duration_ns", report->run.duration_ns);
    describe_run(report, write_global, cali);
    fprintf(cali->out, "__rec=globals,ref=%u\n", cali->last_global);
}

static void declare_metrics(struct cali *cali, uint32_t measured) {
    for (unsigned scope = 0; scope < SCOPE_COUNT; scope++) {
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
            if (!(measured >> metric & 1))
                continue;
            char name[64];
            snprintf(name, sizeof name, "%s%s", scope == INCLUSIVE ? "inclusive#" : "",
                     metric_name(metric));
            cali->metric_attributes[scope][metric] =
                declare(cali, TYPE_INT, AS_VALUE | AGGREGATABLE, name);
            buffer_printf(&cali->metric_list, "%s%s", cali->metric_list.size ? "," : "", name);
        }
    }
}

static void write_row(struct cali *cali, uint32_t node, const struct metrics figures[SCOPE_COUNT]) {
    struct buffer values = {0};
    buffer_printf(&cali->line, "__rec=ctx,ref=%u", node);
    for (unsigned scope = 0; scope < SCOPE_COUNT; scope++) {
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
            if (!is_measured(&figures[scope], metric))
                continue;
            buffer_printf(&cali->line, "%s=%u", values.size ? "" : ",attr",
                          cali->metric_attributes[scope][metric]);
            buffer_printf(&values, "%s=%" PRIu64, values.size ? "" : ",data",
                          figures[scope].value[metric]);
        }
    }
    buffer_printf(&cali->line, "%s\n", buffer_string(&values));
    flush_text(cali->out, &cali->line);
    buffer_finish(&values);
}

/* Hatchet needs exactly one row for each path, ancestors included. */
static void write_paths(struct cali *cali, const struct report *report) {
    struct path_tree tree;
    path_tree_init(&tree, report, PATHS_OF_REGIONS);
    declare_metrics(cali, tree.measured);
    const uint32_t count = interner_count(&tree.steps);
    struct metrics *const inclusive = allocate(count + 1, sizeof *inclusive);
    uint64_t *const inner_ns = allocate(count + 1, sizeof *inner_ns);
    for (uint32_t id = count; id > 0; id--) {
        const uint32_t parent = path_step(&tree, id)->parent;
        if (path_figures(&tree, id))
            metrics_add(&inclusive[id], path_figures(&tree, id));
        else if (tree.figures.count == 0)
            inclusive[id] = report->view.totals;
        inclusive[id].measured = (inclusive[id].measured | KERNEL_TIMES) & tree.measured;
        /* A region's own times already take in those inside it. */
        struct metrics handed_up = inclusive[id];
        inner_ns[parent] += handed_up.value[METRIC_WALL_NS];
        handed_up.value[METRIC_WALL_NS] = handed_up.value[METRIC_ENTRIES] = 0;
        metrics_add(&inclusive[parent], &handed_up);
    }
    const uint32_t region = declare(cali, TYPE_STRING, NESTED, "region");
    const uint32_t before = cali->next_node - 1;
    for (uint32_t id = 1; id <= count && !ferror(cali->out); id++) {
        const uint32_t parent = path_step(&tree, id)->parent;
        struct metrics own =
            path_figures(&tree, id) ? *path_figures(&tree, id) : (struct metrics){0};
        own.measured = inclusive[id].measured;
        own.value[METRIC_WALL_NS] -= MIN(own.value[METRIC_WALL_NS], inner_ns[id]);
        const uint32_t node =
            write_node(cali, parent ? before + parent : 0, region, path_name(&tree, id));
        write_row(cali, node, (const struct metrics[]){own, inclusive[id]});
    }
    free(inner_ns);
    free(inclusive);
    path_tree_finish(&tree);
}

static void write_cali(FILE *out, const struct report *report, void *context) {
    (void)context;
    struct cali cali = {.out = out, .next_node = FIRST_NODE};
    write_paths(&cali, report);
    write_globals(&cali, report);
    buffer_finish(&cali.line);
    buffer_finish(&cali.metric_list);
    interner_finish(&cali.names);
}

const struct format cali_format = {
    .name = "cali", .dimensions = DIMENSION(REGION) | DIMENSION(ALLOCATION), .write = write_cali};
