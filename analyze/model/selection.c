#include "analyze/model/selection.h"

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

bool selection_has(struct selection *selection, const struct cell *cell) {
    const struct filters *const filters = &selection->filters;
    return (!filters->ranks || um_number_list_holds(filters->ranks, cell->rank)) &&
           (!filters->devices ||
            (cell->device && um_number_list_holds(filters->devices,
                                                  selection->run->device_numbers[cell->device]))) &&
           selection_has_region(selection, cell->region) &&
           (!filters->kernel || has_kernel(selection, cell->kernel)) &&
           selection_has_allocation(selection, cell->allocation);
}

void selection_finish(struct selection *selection) {
    map_finish(&selection->regions);
    map_finish(&selection->kernels);
}
