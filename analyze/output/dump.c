#include "analyze/output/dump.h"

#include "analyze/base/clean_text.h"
#include "analyze/base/json_writer.h"
#include "analyze/base/memory.h"
#include "analyze/base/strings.h"
#include "lib/format/arguments.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct line {
    struct json json; /* its text serves the plain form too */
    bool as_json;
    struct buffer command; /* the log's, to know its arguments by */
    size_t program_bytes;
};

static struct buffer *begin_field(struct line *line, const char *name) {
    if (line->as_json)
        return json_value(&line->json, name);
    buffer_add(&line->json.text, " ");
    buffer_add(&line->json.text, name);
    buffer_add(&line->json.text, "=");
    return &line->json.text;
}

static void add_PLAIN(struct line *line, const char *name, uint64_t value) {
    buffer_add_number(begin_field(line, name), value);
}
#define add_DELTA add_PLAIN
#define add_SIZE add_PLAIN

static void add_SIGNED(struct line *line, const char *name, int64_t value) {
    buffer_printf(begin_field(line, name), "%" PRId64, value);
}

static void add_ADDRESS(struct line *line, const char *name, uint64_t value) {
    buffer_printf(begin_field(line, name), line->as_json ? "%" PRIu64 : "0x%" PRIx64, value);
}

static void add_TEXT(struct line *line, const char *name, struct um_text text) {
    struct buffer clean = {0};
    buffer_add_utf8(&clean, text.data, text.length);
    buffer_add_json(begin_field(line, name), buffer_string(&clean));
    buffer_finish(&clean);
}

static void begin_event(struct line *line, uint64_t time, const char *name) {
    buffer_truncate(&line->json.text, 0);
    line->json = (struct json){line->json.text, .is_spaced = true};
    if (line->as_json) {
        json_open_object(&line->json, NULL);
        json_number(&line->json, "time", time);
        json_string(&line->json, "event", name);
    } else {
        buffer_printf(&line->json.text, "%" PRIu64 " %s", time, name);
    }
}

static void write_event(FILE *out, struct line *line, const struct um_event *event) {
#define ADD_FIELD(type, name, coding) add_##coding(line, #name, fields->name);
#define ADD_EVENT(number, stream, NAME, name)                \
    case UM_EVENT_##NAME: {                                  \
        const struct um_##name *const fields = &event->name; \
        begin_event(line, event->time, #name);               \
        UM_FIELDS_##name(ADD_FIELD) break;                   \
    }
    switch (event->type) { UM_EVENTS(ADD_EVENT) }
    if (line->as_json)
        json_close_object(&line->json);
    buffer_add(&line->json.text, "\n");
    fwrite(line->json.text.data, 1, line->json.text.size, out);
}

static bool repeats_arguments(const struct line *line, const struct um_metadata *metadata) {
    char *const key = copy_text(or_empty(metadata->key.data), metadata->key.length);
    char *const value = copy_text(or_empty(metadata->value.data), metadata->value.length);
    const char *const command = buffer_string(&line->command);
    const bool repeats =
        um_repeats_arguments(key, value, command, strnlen(command, line->program_bytes));
    free(value);
    free(key);
    return repeats;
}

static void write_without_arguments(FILE *out, struct line *line, struct um_event event) {
    if (event.type == UM_EVENT_PROCESS) {
        buffer_truncate(&line->command, 0);
        buffer_append(&line->command, event.process.command.data, event.process.command.length);
        event.process.command.length = line->program_bytes = event.process.program_bytes;
    } else if (event.type == UM_EVENT_METADATA && repeats_arguments(line, &event.metadata)) {
        event.metadata.value = um_text_of(UM_ARGUMENTS_LEFT_OUT);
    }
    write_event(out, line, &event);
}

void dump_write(FILE *out, struct log_reader *reader, struct dump_options options) {
    struct line line = {.as_json = options.as_json};
    const struct um_event *next[UM_STREAM_COUNT];
    size_t left[UM_STREAM_COUNT];
    for (enum um_stream stream = UM_STREAM_META; stream < UM_STREAM_COUNT; stream++)
        left[stream] = log_reader_read(reader, stream, &next[stream]);

    while (!ferror(out)) {
        enum um_stream first = UM_STREAM_META;
        for (enum um_stream stream = UM_STREAM_HOST;
             left[UM_STREAM_META] == 0 && stream < UM_STREAM_COUNT; stream++) {
            if (left[stream] > 0 && (left[first] == 0 || next[stream]->time < next[first]->time))
                first = stream;
        }
        if (left[first] == 0)
            break;
        const struct um_event *const event = next[first]++;
        if (first == UM_STREAM_META && options.hides_arguments)
            write_without_arguments(out, &line, *event);
        else
            write_event(out, &line, event);
        if (--left[first] == 0)
            left[first] = log_reader_read(reader, first, &next[first]);
    }
    buffer_finish(&line.json.text);
    buffer_finish(&line.command);
}
