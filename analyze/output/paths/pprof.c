/* pprof's profile.proto, gzipped. */
#include "analyze/base/clean_text.h"
#include "analyze/base/strings.h"
#include "analyze/output/paths/path_tree.h"
#include "analyze/output/report/description.h"
#include "analyze/output/report/format.h"

#define ZLIB_CONST
#include <zlib.h>

enum profile_field {
    SAMPLE_TYPE = 1,
    SAMPLE = 2,
    MAPPING = 3,
    LOCATION = 4,
    FUNCTION = 5,
    STRING_TABLE = 6,
    TIME_NANOS = 9,
    DURATION_NANOS = 10,
    COMMENT = 13,
    DEFAULT_SAMPLE_TYPE = 14,
};
enum { TYPE_NAME = 1, TYPE_UNIT = 2 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES = 2 };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER = 2 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_FILE = 4 };
enum { WIRE_LENGTH = 2, GZIP_WINDOW = 15 + 16, ZLIB_MEMORY_LEVEL = 8 };

struct encoder {
    struct buffer profile;
    struct interner strings; /* an id is an index in the string table, whose entry 0 is "" */
    uint32_t metrics;
};

static void add_integer(struct buffer *out, unsigned field, uint64_t value) {
    buffer_add_varint(out, field << 3);
    buffer_add_varint(out, value);
}

/* Also finishes `bytes`. */
static void add_bytes(struct buffer *out, unsigned field, struct buffer *bytes) {
    buffer_add_varint(out, field << 3 | WIRE_LENGTH);
    buffer_add_varint(out, bytes->size);
    buffer_append(out, buffer_string(bytes), bytes->size);
    buffer_finish(bytes);
}

static uint32_t string_index(struct encoder *encoder, const char *string) {
    return string ? interner_add(&encoder->strings, string) : 0;
}

/* Round trips and region times are left out, since pprof sums its samples. */
static void add_sample_types(struct encoder *encoder, const struct view *view, uint32_t measured) {
    static const char *const units[] = {
        [UNIT_BYTES] = "bytes", [UNIT_COUNT] = "count", [UNIT_NANOSECONDS] = "nanoseconds"};
    encoder->metrics = measured & ~(1U << METRIC_ROUND_TRIPS | REGION_TIMES);
    const enum metric wanted = view->options.sort == METRIC_COUNT
                                   ? first_nonzero_metric(&view->totals)
                                   : view->options.sort;
    uint32_t preferred = 0;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (!(encoder->metrics >> metric & 1))
            continue;
        struct buffer type = {0};
        const uint32_t name = string_index(encoder, metric_name(metric));
        add_integer(&type, TYPE_NAME, name);
        add_integer(&type, TYPE_UNIT, string_index(encoder, units[metric_unit(metric)]));
        add_bytes(&encoder->profile, SAMPLE_TYPE, &type);
        preferred = preferred == 0 || metric == wanted ? name : preferred;
    }
    add_integer(&encoder->profile, DEFAULT_SAMPLE_TYPE, preferred);
}

/* A step is both a function and a location, with its own id. Without a system name, pprof leaves
 * the name as it is. */
static void add_location(struct encoder *encoder, const struct path_tree *tree, uint32_t id) {
    const struct path_step *const step = path_step(tree, id);
    struct buffer message = {0};
    add_integer(&message, FUNCTION_ID, id);
    add_integer(&message, FUNCTION_NAME, string_index(encoder, path_name(tree, id)));
    add_integer(&message, FUNCTION_FILE,
                string_index(encoder, interner_key(&tree->strings, step->file)));
    add_bytes(&encoder->profile, FUNCTION, &message);

    struct buffer line = {0};
    add_integer(&line, LINE_FUNCTION, id);
    add_integer(&line, LINE_NUMBER, step->line);
    add_integer(&message, LOCATION_ID, id);
    add_integer(&message, LOCATION_MAPPING, 1);
    add_bytes(&message, LOCATION_LINE, &line);
    add_bytes(&encoder->profile, LOCATION, &message);
}

static void add_sample(struct encoder *encoder, const struct path_tree *tree, uint32_t leaf) {
    struct buffer sample = {0};
    struct buffer packed = {0};
    for (uint32_t id = leaf; id != 0; id = path_step(tree, id)->parent)
        buffer_add_varint(&packed, id);
    add_bytes(&sample, SAMPLE_LOCATIONS, &packed);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (encoder->metrics >> metric & 1)
            buffer_add_varint(&packed, path_figures(tree, leaf)->value[metric]);
    }
    add_bytes(&sample, SAMPLE_VALUES, &packed);
    add_bytes(&encoder->profile, SAMPLE, &sample);
}

/* Claims that the functions are known, so that pprof does not look for a binary. */
static void add_mapping(struct encoder *encoder, const struct run *run) {
    struct buffer program = {0};
    struct buffer mapping = {0};
    buffer_add_program(&program, run);
    add_integer(&mapping, MAPPING_ID, 1);
    add_integer(&mapping, MAPPING_FILE, string_index(encoder, program.data));
    add_integer(&mapping, MAPPING_HAS_FUNCTIONS, true);
    add_bytes(&encoder->profile, MAPPING, &mapping);
    buffer_finish(&program);
}

/* pprof prints comments above every report, except those that begin with '#'. */
static void add_comment(void *context, const char *key, const char *value) {
    struct encoder *const encoder = context;
    const bool is_vital = strcmp(key, "umprof.run") == 0 || strcmp(key, "umprof.notes") == 0 ||
                          strcmp(key, "umprof.filters") == 0;
    struct buffer text = {0};
    buffer_printf(&text, "%s%s: %s", is_vital ? "" : "# ", key, value);
    add_integer(&encoder->profile, COMMENT, string_index(encoder, text.data));
    buffer_finish(&text);
}

static void add_string_table(struct encoder *encoder) {
    for (uint32_t id = 0; id <= interner_count(&encoder->strings); id++) {
        struct buffer text = {0};
        buffer_add_printable(&text, or_empty(interner_key(&encoder->strings, id)));
        add_bytes(&encoder->profile, STRING_TABLE, &text);
    }
}

static void write_gzipped(FILE *out, const struct buffer *bytes) {
    z_stream stream = {.next_in = (const Bytef *)bytes->data, .avail_in = (uInt)bytes->size};
    if (stream.avail_in != bytes->size ||
        deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, ZLIB_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_resources("the profile is too large to compress");
    Bytef chunk[1 << 14];
    for (int status = Z_OK; status == Z_OK;) {
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        status = deflate(&stream, Z_FINISH);
        fwrite(chunk, 1, sizeof chunk - stream.avail_out, out);
    }
    deflateEnd(&stream);
}

static bool check_metrics(const struct report *report, struct failure *failure) {
    return report->view.totals.measured != 0 ||
           FAIL(failure,
                "nothing was measured, and pprof needs a metric; the text report says why");
}

static void write_pprof(FILE *out, const struct report *report, void *context) {
    (void)context;
    struct encoder encoder = {0};
    struct path_tree tree;
    path_tree_init(&tree, report, PATHS_OF_LINES);
    add_sample_types(&encoder, &report->view, tree.measured);
    add_mapping(&encoder, &report->run);
    for (uint32_t id = 1; id <= interner_count(&tree.steps); id++) {
        add_location(&encoder, &tree, id);
        if (path_figures(&tree, id))
            add_sample(&encoder, &tree, id);
    }
    add_integer(&encoder.profile, TIME_NANOS, run_launch_time(&report->run));
    add_integer(&encoder.profile, DURATION_NANOS, report->run.duration_ns);
    describe_run(report, add_comment, &encoder);
    add_string_table(&encoder);
    write_gzipped(out, &encoder.profile);
    path_tree_finish(&tree);
    interner_finish(&encoder.strings);
    buffer_finish(&encoder.profile);
}

const struct format pprof_format = {.name = "pprof",
                                    .dimensions = CODE_DIMENSIONS,
                                    .is_binary = true,
                                    .check = check_metrics,
                                    .write = write_pprof};
