#include "analyze/wording/places.h"

#include "analyze/base/strings.h"
#include "analyze/model/site.h"
#include "analyze/symbols/cxx_name.h"
#include "analyze/symbols/shorten.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void narrator_init(struct narrator *narrator, const struct findings *findings,
                   const struct view *view, const struct fact_index *index, size_t name_width) {
    const struct profile *const profile = view->profile;
    const uint32_t beyond_reach = DIMENSION(KERNEL) | DIMENSION(DEVICE);
    *narrator = (struct narrator){
        profile,
        view->run,
        index,
        findings,
        name_width,
        .is_beyond_filters = filters_dimensions(&view->options.filters) & beyond_reach,
        .language = findings->all.count ? language_of_run(profile) : LANGUAGE_UNKNOWN,
        .sources.profile = profile};
    for (uint32_t id = 1; findings->all.count && id <= profile_count(profile, TABLE_ALLOCATIONS);
         id++) {
        const struct allocation *const key = profile_key(profile, TABLE_ALLOCATIONS, id);
        if (is_named_by_line(key))
            map_put_number(&narrator->line_names, key->name, 1);
        const uint32_t count = interner_count(&narrator->labels);
        const uint32_t label = interner_add(&narrator->labels, allocation_label(profile, id));
        if (label <= count)
            map_put_number(&narrator->repeated_labels, label, 1);
        const uint32_t line = key->caller ? key->caller : key->site;
        map_put_number(&narrator->rows_by_line, line,
                       map_get(&narrator->rows_by_line, line).number + 1);
    }
}

void narrator_finish(struct narrator *narrator) {
    interner_finish(&narrator->labels);
    map_finish(&narrator->repeated_labels);
    map_finish(&narrator->line_names);
    map_finish(&narrator->rows_by_line);
    sources_finish(&narrator->sources);
}

void add_name(const struct narrator *narrator, struct buffer *out, const char *name) {
    if (narrator->name_width > 0)
        buffer_add_short(out, name, narrator->name_width);
    else
        buffer_add(out, name);
}

void add_array_name(const struct narrator *narrator, struct buffer *out, uint32_t allocation) {
    const struct profile *const profile = narrator->profile;
    const struct allocation *const key = profile_key(profile, TABLE_ALLOCATIONS, allocation);
    const char *const label = allocation_label(profile, allocation);
    const bool is_repeated =
        map_get(&narrator->repeated_labels, interner_find(&narrator->labels, label)).number;
    add_name(narrator, out,
             is_repeated && is_named_by_line(key) ? profile_string(profile, key->name) : label);
    if (!is_repeated || is_named_by_line(key) || !key->site)
        return;
    buffer_add(out, " at ");
    add_name(narrator, out, file_name_of(profile_string(profile, key->site)));
}

void add_partner_name(const struct narrator *narrator, struct buffer *out, uint32_t name) {
    const char *const text = profile_string(narrator->profile, name);
    add_name(narrator, out,
             map_get(&narrator->line_names, name).number ? file_name_of(text) : text);
}

void add_function_name(const struct narrator *narrator, struct buffer *out,
                       const struct frame *frame) {
    struct buffer name = {0};
    if (narrator->name_width > 0 && frame->function)
        buffer_add_bare_name(&name, frame_name(narrator->profile, frame));
    add_name(narrator, out, name.size ? name.data : frame_name(narrator->profile, frame));
    buffer_finish(&name);
}

size_t listed_count(const struct narrator *narrator, size_t count, size_t usual) {
    return narrator->name_width == 0 || count <= usual + 1 ? count : usual;
}

const char *separator_before(size_t index, size_t count) {
    return index == 0 ? "" : index + 1 == count ? " and " : ", ";
}

void add_sentence(struct buffer *out, const char *format, ...) {
    char *sentence;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&sentence, format, arguments);
    va_end(arguments);
    if (length < 0)
        return;
    buffer_start_sentence(out);
    buffer_add(out, sentence);
    free(sentence);
}

static void add_detail(const struct narrator *narrator, struct buffer *details, const char *label,
                       const char *name) {
    buffer_printf(details, "%s%s", details->size > 0 ? ", " : "", label);
    add_name(narrator, details, name);
}

void add_place(const struct narrator *narrator, struct buffer *out, const struct code *key) {
    const struct profile *const profile = narrator->profile;
    const uint32_t site = stack_from_site(profile, key->stack);
    const struct frame *const frame = stack_frame(profile, site);
    struct buffer code = {0};
    struct buffer details = {0};
    if (key->kernel) {
        add_name(narrator, &code, profile_string(profile, key->kernel));
    } else if (frame) {
        const struct frame *const callee =
            site != key->stack ? stack_frame(profile, stack_from_callee(profile, key->stack, site))
                               : NULL;
        /* Below a script, a bare address is only the interpreter's glue. */
        if (callee && (callee->function || frame->module)) {
            add_function_name(narrator, &code, callee);
            buffer_add(&code, " <- ");
        }
        buffer_add(&code, frame->function ? "" : "the code at ");
        add_function_name(narrator, &code, frame);
    }
    if (frame && frame->inference == UM_INFERRED_FROM_SAMPLES)
        buffer_add(&details, "caller inferred");
    if (frame && frame->inference == UM_INFERRED_FROM_DATA_REGION)
        add_detail(narrator, &details,
                   key->kernel ? "launched inside the data region at "
                               : "inside the data region at ",
                   file_name_of(or_empty(profile_string(profile, frame->location))));
    else if (frame && frame->line)
        add_detail(narrator, &details, key->kernel ? "launched at " : "",
                   file_name_of(profile_string(profile, frame->location)));
    else if (frame && frame->function && frame->module && !key->kernel)
        add_detail(narrator, &details, "", file_name_of(profile_string(profile, frame->module)));
    const struct frame *const before =
        stack_frame(profile, key->after ? users_stack(profile, key) : 0);
    if (before && before->line)
        add_detail(narrator, &details, "after the launch at ",
                   file_name_of(profile_string(profile, before->location)));
    if (key->region) {
        struct buffer path = {0};
        buffer_add_region_path(&path, profile, key->region, "/");
        add_detail(narrator, code.size > 0 ? &details : &code, "region ", path.data);
        buffer_finish(&path);
    }
    if (code.size > 0)
        buffer_printf(out, " in %s", code.data);
    if (details.size > 0)
        buffer_printf(out, " (%s)", details.data);
    buffer_finish(&code);
    buffer_finish(&details);
}
