#include "analyze/model/selection.h"

#include "analyze/base/clean_text.h"
#include "analyze/base/strings.h"
#include "analyze/model/site.h"
#include "analyze/symbols/cxx_name.h"
#include "lib/format/number_list.h"

#include <fnmatch.h>

enum { REJECTED = 1, ACCEPTED };

uint32_t filters_dimensions(const struct filters *filters) {
    return (filters->allocation ? DIMENSION(ALLOCATION) : 0) |
           (filters->region ? DIMENSION(REGION) : 0) | (filters->kernel ? DIMENSION(KERNEL) : 0) |
           (filters->ranks ? DIMENSION(RANK) : 0) | (filters->devices ? DIMENSION(DEVICE) : 0);
}

void buffer_add_filters(struct buffer *out, const struct filters *filters) {
    const char *const options[][2] = {{"allocation", filters->allocation},
                                      {"region", filters->region},
                                      {"kernel", filters->kernel},
                                      {"rank", filters->ranks},
                                      {"device", filters->devices}};
    const size_t start = out->size;
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (!options[i][1])
            continue;
        buffer_printf(out, "%s--%s ", out->size > start ? " " : "", options[i][0]);
        buffer_add_printable(out, options[i][1]);
    }
    if (!filters_limit_time(filters))
        return;
    buffer_printf(out, "%s--time %.12g:", out->size > start ? " " : "",
                  (double)filters->from_ns / 1e9);
    if (filters->to_ns != UINT64_MAX)
        buffer_printf(out, "%.12g", (double)filters->to_ns / 1e9);
}

/* A name copied from a report matches itself, even with brackets in it. */
static bool matches(const char *glob, const char *name) {
    return strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0;
}

static bool matches_line(const char *glob, const struct profile *profile, uint32_t location) {
    const char *const line = profile_string(profile, location);
    return line && (matches(glob, line) || matches(glob, file_name_of(line)));
}

bool selection_has_allocation(const struct selection *selection, uint32_t allocation) {
    const char *const glob = selection->filters.allocation;
    if (!glob)
        return true;
    const struct allocation *const key =
        profile_key(selection->profile, TABLE_ALLOCATIONS, allocation);
    return matches(glob, profile_string(selection->profile, key->name)) ||
           matches(glob, allocation_label(selection->profile, allocation)) ||
           (is_named_by_line(key) && (matches_line(glob, selection->profile, key->site) ||
                                      matches_line(glob, selection->profile, key->caller)));
}

void buffer_add_region_path(struct buffer *out, const struct profile *profile, uint32_t region,
                            const char *separator) {
    const struct region *const key = profile_key(profile, TABLE_REGIONS, region);
    if (!key)
        return;
    buffer_add_region_path(out, profile, key->parent, separator);
    buffer_add(out, key->parent ? separator : "");
    buffer_add(out, profile_string(profile, key->name));
}

/* A region is selected by its name or its path, and takes those inside it along. */
static bool has_region(struct selection *selection, uint32_t region) {
    uint64_t verdict = region ? map_get(&selection->regions, region).number : REJECTED;
    if (verdict == 0) {
        const struct region *const key = profile_key(selection->profile, TABLE_REGIONS, region);
        struct buffer path = {0};
        buffer_add_region_path(&path, selection->profile, region, "/");
        verdict = REJECTED + (matches(selection->filters.region, buffer_string(&path)) ||
                              matches(selection->filters.region,
                                      profile_string(selection->profile, key->name)) ||
                              has_region(selection, key->parent));
        buffer_finish(&path);
        map_put_number(&selection->regions, region, verdict);
    }
    return verdict == ACCEPTED;
}

static bool has_kernel(struct selection *selection, uint32_t kernel) {
    uint64_t verdict = kernel ? map_get(&selection->kernels, kernel).number : REJECTED;
    if (verdict == 0) {
        const char *const name = profile_string(selection->profile, kernel);
        struct buffer function = {0};
        struct buffer bare = {0};
        if (is_function_signature(name)) {
            buffer_add_function_name(&function, name);
            buffer_add_bare_name(&bare, name);
        }
        const char *const glob = selection->filters.kernel;
        verdict =
            REJECTED + (matches(glob, name) || (function.data && matches(glob, function.data)) ||
                        (bare.data && matches(glob, bare.data)));
        buffer_finish(&function);
        buffer_finish(&bare);
        map_put_number(&selection->kernels, kernel, verdict);
    }
    return verdict == ACCEPTED;
}

bool selection_has_region(struct selection *selection, uint32_t region) {
    return !selection->filters.region || has_region(selection, region);
}

bool selection_has_code(struct selection *selection, const struct cell *cell) {
    const char *const devices = selection->filters.devices;
    return (!devices ||
            (cell->device &&
             um_number_list_holds(devices, selection->run->device_numbers[cell->device]))) &&
           selection_has_region(selection, cell->region) &&
           (!selection->filters.kernel || has_kernel(selection, cell->kernel));
}

bool selection_has(struct selection *selection, const struct cell *cell) {
    const char *const ranks = selection->filters.ranks;
    return (!ranks || um_number_list_holds(ranks, cell->rank)) &&
           selection_has_code(selection, cell) &&
           selection_has_allocation(selection, cell->allocation);
}

void selection_finish(struct selection *selection) {
    map_finish(&selection->regions);
    map_finish(&selection->kernels);
}
