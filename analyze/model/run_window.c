#include "analyze/model/run_window.h"

#include "analyze/base/strings.h"
#include "analyze/base/units.h"
#include "analyze/symbols/shorten.h"

#include <stdlib.h>

enum { REGION_WIDTH_MAX = 32 };

static const char *option(const struct profile *profile, const char *key) {
    return profile_setting(profile, TABLE_PROPERTIES, key);
}

static bool has_several_values(const struct profile *profile) {
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_PROPERTIES); id++) {
        const struct setting *const setting = profile_key(profile, TABLE_PROPERTIES, id);
        const char *const key = or_empty(profile_string(profile, setting->key));
        if (has_prefix(key, UM_PROPERTY_WINDOW_PREFIX) &&
            option(profile, key) != profile_string(profile, setting->value))
            return true;
    }
    return false;
}

struct run_window run_window_of(const struct profile *profile) {
    struct run_window window = {0};
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_PROCESSES); id++) {
        struct process_values values;
        profile_values(profile, TABLE_PROCESSES, id, &values);
        const bool has_window = values.traits & PROCESS_HAS_WINDOW;
        window.is_set |= has_window;
        window.is_mixed |= !has_window && values.measured;
        window.recorded_ns = MAX(window.recorded_ns, values.window_ns);
        window.openings = MAX(window.openings, values.window_openings);
        window.has_unmeasured_process |=
            has_window && values.features & UM_FEATURE_CONTEXT && !values.measured;
        window.is_silent |= values.measured && values.traits & PROCESS_HAS_SILENT_WINDOW;
    }
    if (!window.is_set)
        return (struct run_window){0};
    window.is_mixed |= has_several_values(profile);
    window.delay_ns = strtoull(or_empty(option(profile, UM_PROPERTY_WINDOW_DELAY)), NULL, 10);
    window.duration_ns = strtoull(or_empty(option(profile, UM_PROPERTY_WINDOW_DURATION)), NULL, 10);
    window.range = option(profile, UM_PROPERTY_WINDOW_RANGE);
    window.region = option(profile, UM_PROPERTY_WINDOW_REGION);
    return window;
}

bool run_windows_are_alike(const struct run_window *a, const struct run_window *b) {
    return a->is_mixed == b->is_mixed && a->delay_ns == b->delay_ns &&
           a->duration_ns == b->duration_ns &&
           strcmp(or_empty(a->range), or_empty(b->range)) == 0 &&
           strcmp(or_empty(a->region), or_empty(b->region)) == 0;
}

void buffer_add_window_choice(struct buffer *out, const struct run_window *window) {
    const size_t start = out->size;
    if (!window->is_set)
        buffer_add(out, "the whole run");
    if (window->region || window->range) {
        buffer_add(out, window->region ? "region " : "");
        buffer_add_short(out, window->region ? window->region : window->range, REGION_WIDTH_MAX);
    }
    if (window->delay_ns)
        buffer_printf(out, "%sfrom %s", out->size > start ? " " : "",
                      duration_text(window->delay_ns).text);
    if (window->duration_ns)
        buffer_printf(out, "%sfor %s", out->size > start ? " " : "",
                      duration_text(window->duration_ns).text);
    buffer_add(out, window->is_mixed ? " in some processes" : "");
}

void buffer_add_window(struct buffer *out, const struct run_window *window) {
    buffer_add(out, "window: ");
    buffer_add_window_choice(out, window);
    if (window->openings == 0)
        buffer_add(out, ", NEVER OPENED");
    else if (window->openings == 1)
        buffer_printf(out, " (%s recorded)", duration_text(window->recorded_ns).text);
    else
        buffer_printf(out, " (%s in %s parts)", duration_text(window->recorded_ns).text,
                      grouped_text(window->openings).text);
}
