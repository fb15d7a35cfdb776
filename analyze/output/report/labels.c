#include "analyze/output/report/labels.h"

#include "analyze/base/strings.h"
#include "analyze/model/site.h"
#include "analyze/symbols/cxx_name.h"
#include "analyze/symbols/shorten.h"

enum { LABEL_WIDTH = 60 };

const char *short_location(const struct profile *profile, uint32_t location) {
    return file_name_of(or_empty(profile_string(profile, location)));
}

const char *inference_mark(const struct frame *frame) {
    return frame->inference == UM_NOT_INFERRED            ? NULL
           : frame->inference == UM_INFERRED_FROM_SAMPLES ? "inferred"
                                                          : "data region";
}

/* An offset alone says little, so its function comes first where there is a symbol. */
static void add_line(struct buffer *out, const struct view *view, uint32_t location) {
    const struct profile *const profile = view->profile;
    const char *const text = short_location(profile, location);
    const struct frame *frame = NULL;
    for (uint32_t id = 1;
         strstr(text, "+0x") && !frame && id <= profile_count(profile, TABLE_FRAMES); id++) {
        frame = profile_key(profile, TABLE_FRAMES, id);
        frame = frame->location == location && frame->function ? frame : NULL;
    }
    if (frame) {
        buffer_add_bare_name(out, profile_string(profile, frame->function));
        buffer_add(out, " at ");
    }
    buffer_add(out, text);
    if (map_get(&view->inferred_lines, location).number)
        buffer_add(out, " (inferred)");
}

void buffer_add_label(struct buffer *out, const struct view *view, const struct row_key *key,
                      enum dimension dimension) {
    const struct profile *const profile = view->profile;
    const struct cell *const cell = &key->cell;
    const size_t start = out->size;
    if (dimension == BY_ALLOCATION || dimension == BY_INSTANCE)
        buffer_add(out, allocation_label(profile, cell->allocation));
    else if (dimension == BY_REGION)
        buffer_add_region_path(out, profile, cell->region, "/");
    else if (dimension == BY_KERNEL)
        buffer_add(out, or_empty(profile_string(profile, cell->kernel)));
    else if (dimension == BY_STACK && cell->stack)
        buffer_add(out, frame_name(profile, stack_frame(profile, cell->stack)));
    else if (dimension == BY_LINE)
        add_line(out, view, key->line);
    else if (dimension == BY_CAUSE && cell->cause)
        buffer_add(out, cause_name(cell->cause - 1));
    else if (dimension == BY_DEVICE && cell->device)
        buffer_add_number(out, view->run->device_numbers[cell->device]);
    else if (dimension == BY_RANK || (dimension == BY_THREAD && cell->thread))
        buffer_add_number(out, dimension == BY_RANK ? cell->rank : cell->thread);
    if (out->size == start)
        buffer_add(out, "(unattributed)");
}

void buffer_add_labels(struct buffer *out, const struct view *view, const struct row_key *key,
                       size_t first, const struct presentation *presentation) {
    struct buffer label = {0};
    for (size_t i = first; i < view->options.by_count; i++) {
        const enum dimension dimension = view->options.by[i];
        buffer_truncate(&label, 0);
        if (dimension == BY_DEVICE || dimension == BY_RANK || dimension == BY_THREAD)
            buffer_printf(&label, "%s ", dimension_name(dimension));
        buffer_add_label(&label, view, key, dimension);
        buffer_add(out, i > first ? ", " : "");
        buffer_add_short(out, label.data, name_width(presentation, LABEL_WIDTH));
    }
    buffer_finish(&label);
}

enum metric telling_metric(const struct view *view, const struct metrics *metrics) {
    if (view->options.sort < METRIC_COUNT)
        return view->options.sort;
    if (metrics->value[METRIC_GPU_STALL_NS] > 0)
        return METRIC_GPU_STALL_NS;
    return metrics->value[METRIC_DTOH_BYTES] > metrics->value[METRIC_HTOD_BYTES]
               ? METRIC_DTOH_BYTES
               : METRIC_HTOD_BYTES;
}
