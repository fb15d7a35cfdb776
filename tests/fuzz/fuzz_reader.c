/* Feeds a log, summary, database or archive through the whole analyzer and one output format.
 * Random bytes never pass a CRC, so most inputs are a recipe that is sealed into a file first:
 * a mode byte, then for each block its stream, a 16-bit size and its raw bytes. */
#include "analyze/attribute/attribute.h"
#include "analyze/base/scratch.h"
#include "analyze/base/strings.h"
#include "analyze/input/files/gather.h"
#include "analyze/input/files/input_list.h"
#include "analyze/input/import/import.h"
#include "analyze/model/summary.h"
#include "analyze/output/dump.h"
#include "analyze/output/formats.h"
#include "lib/format/block.h"
#include "lib/format/varint.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

enum { MODE_SUMMARY = 1, MODE_FORMAT_SHIFT = 4 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void add_block(struct buffer *file, uint8_t stream, uint32_t sequence, const uint8_t *raw,
                      size_t size) {
    static uint8_t stored[1 << 17];
    uLongf stored_size = sizeof stored;
    compress2(stored, &stored_size, raw, size, 0);
    uint8_t header[UM_BLOCK_HEADER_SIZE];
    um_block_header_put(header, &(struct um_block_header){stream, sequence, (uint32_t)size,
                                                          (uint32_t)stored_size, 0, INT64_MAX,
                                                          um_crc(stored, stored_size)});
    buffer_append(file, header, sizeof header);
    buffer_append(file, stored, stored_size);
}

static void add_recipe(struct buffer *file, bool is_summary, const uint8_t *data, size_t size) {
    uint8_t header[UM_FILE_HEADER_SIZE];
    um_file_header_put(header, is_summary ? SUMMARY_MAGIC : UM_LOG_MAGIC, 1);
    buffer_append(file, header, sizeof header);
    uint32_t sequence = 0;
    while (size >= 3) {
        const size_t length = MIN(um_word_get(data + 1, 2), size - 3);
        add_block(file, data[0], sequence++, data + 3, length);
        data += 3 + length;
        size -= 3 + length;
    }
    add_block(file, UM_STREAM_END, sequence, data, 0);
}

static void write_report(FILE *out, const struct profile *profile, const struct view_options *view,
                         const struct format *format, void *context) {
    struct report report;
    report_init(&report, profile, view, (struct presentation){.width = 100});
    format->write(out, &report, context);
    report_finish(&report);
}

static void analyse(FILE *out, int file, bool is_summary, const struct format *format,
                    size_t variant) {
    static const struct view_options views[] = {
        {{BY_ALLOCATION}, 1, .sort = METRIC_COUNT},
        {{BY_REGION, BY_KERNEL, BY_CAUSE}, 3, .sort = METRIC_COUNT},
        {{BY_STACK, BY_LINE, BY_DEVICE, BY_INSTANCE}, 4, .sort = METRIC_COPY_NS}};
    struct view_options view = views[variant % COUNT_OF(views)];
    view.filters.to_ns = UINT64_MAX;
    struct profile profile;
    profile_init(&profile, is_summary ? SUMMARY_DIMENSIONS : (1U << DIMENSION_COUNT) - 1);
    struct observer observer = {0};
    if (format->observer_create && is_summary)
        format = &text_format;
    if (format->observer_create)
        observer = format->observer_create();
    const struct attribute_options options = {.symbolizer =
                                                  symbolizer_create(&(struct symbol_paths){0}),
                                              .to_ns = UINT64_MAX,
                                              .observer = observer.see ? &observer : NULL};
    struct failure failure;
    if (is_summary ? summary_read(&profile, file, &failure)
                   : attribute_log(&profile, file, "input", &options, &failure))
        write_report(out, &profile, &view, format, observer.context);
    if (observer.see)
        format->observer_destroy(observer.context);
    symbolizer_destroy(options.symbolizer);
    profile_finish(&profile);
}

static void analyse_input(FILE *out, const struct input_file *input, size_t variant) {
    struct imported_logs imported = {0};
    struct failure failure;
    if (input->kind == INPUT_DATABASE) {
        import_database(&imported, input->path, &(struct import_options){0}, &failure);
        for (size_t i = 0; i < imported.logs.count; i++)
            analyse(out, imported.logs.items[i].file, false, &text_format, variant);
        imported_logs_finish(&imported);
        return;
    }
    const int file = open(input->path, O_RDONLY);
    analyse(out, file, input->kind == INPUT_SUMMARY, &text_format, variant);
    close(file);
}

/* As a user's file is found and opened: databases, compressed files and archives come this way. */
static void open_by_name(const uint8_t *data, size_t size) {
    struct failure failure;
    char *const folder = scratch_folder(&failure);
    struct buffer path = {0};
    buffer_printf(&path, "%s/input", or_empty(folder));
    const int file = folder ? open(path.data, O_WRONLY | O_CREAT, 0600) : -1;
    FILE *const out = fopen("/dev/null", "w");
    if (file < 0 || !out || write(file, data, size) != (ssize_t)size)
        abort();
    struct input_list inputs;
    const struct input_options options = {.nsys = "false", .run = size % 2 ? "latest" : NULL};
    gather_inputs(&inputs, &path.data, 1, &options, &failure);
    for (size_t i = 0; i < inputs.files.count; i++)
        analyse_input(out, &inputs.files.items[i], size);
    input_list_finish(&inputs);
    fclose(out);
    close(file);
    buffer_finish(&path);
    free(folder);
    scratch_clear();
}

static bool is_opened_by_name(const uint8_t *data, size_t size) {
    struct input_head head = {.size = MIN(size, sizeof head.bytes)};
    memcpy(head.bytes, data, head.size);
    struct failure why;
    const enum input_kind kind = input_kind_of(&head, "input", &why);
    return kind == INPUT_DATABASE || kind == INPUT_PACKED;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0)
        return 0;
    if (is_opened_by_name(data, size)) {
        open_by_name(data, size);
        return 0;
    }
    const bool is_raw = data[0] == (uint8_t)UM_LOG_MAGIC[0];
    const bool is_summary = !is_raw && data[0] & MODE_SUMMARY;
    struct buffer bytes = {0};
    if (is_raw)
        buffer_append(&bytes, data, size);
    else
        add_recipe(&bytes, is_summary, data + 1, size - 1);
    const int file = memfd_create("input", 0);
    FILE *const out = fopen("/dev/null", "w");
    if (file < 0 || !out || write(file, bytes.data, bytes.size) != (ssize_t)bytes.size)
        abort();

    size_t format_count = 1;
    while (formats[format_count])
        format_count++;
    analyse(out, file, is_summary, formats[(data[0] >> MODE_FORMAT_SHIFT) % format_count],
            data[0] >> 1 & 7);
    struct failure failure;
    struct log_reader *const reader = is_raw ? log_reader_create(file, &failure) : NULL;
    if (reader)
        dump_write(out, reader, (struct dump_options){0});
    log_reader_destroy(reader);
    fclose(out);
    close(file);
    buffer_finish(&bytes);
    return 0;
}
