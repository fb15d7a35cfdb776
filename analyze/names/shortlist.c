#include "analyze/names/shortlist.h"

#include "analyze/base/clean_text.h"
#include "analyze/base/numbered.h"
#include "analyze/base/strings.h"
#include "analyze/symbols/demangle.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

void shortlist_finish(struct shortlist *list) {
    map_finish(&list->regions.strings);
    map_finish(&list->kernels.strings);
    map_finish(&list->children);
    free(list->paths.items);
}

/* 0 where the name is new, and `limit` are listed already. */
static uint32_t admit(struct name_list *names, struct profile *profile, const char *text,
                      size_t limit) {
    if (names->strings.count >= limit) {
        const uint32_t string = interner_find(&profile->strings, text);
        return map_get(&names->strings, string).number ? string : 0;
    }
    const uint32_t string = interner_add(&profile->strings, text);
    map_put_number(&names->strings, string, 1);
    return string;
}

static struct listed_name list_name(struct name_list *names, struct profile *profile,
                                    const char *text, const char *others, const char *wanted) {
    struct listed_name name = {admit(names, profile, text, EXACT_NAMES_MAX), false};
    if (!name.string && wanted && (fnmatch(wanted, text, 0) == 0 || has_suffix(wanted, text)))
        name.string = admit(names, profile, text, NAMES_MAX);
    if (name.string)
        return name;
    struct buffer plain = {0};
    buffer_add_without_numbers(&plain, text);
    name.string = admit(names, profile, buffer_string(&plain), NAMES_MAX);
    name.is_joined = name.string == 0 || strcmp(buffer_string(&plain), text) != 0;
    name.string = name.string ? name.string : interner_add(&profile->strings, others);
    buffer_finish(&plain);
    return name;
}

struct listed_name shortlist_region(struct shortlist *list, uint32_t log_id) {
    struct recent_name *const recent = &list->regions.recent[log_id % RECENT_NAMES];
    if (recent->key != log_id || recent->name.string == 0)
        *recent = (struct recent_name){log_id,
                                       list_name(&list->regions, list->catalog->profile,
                                                 catalog_region_name(list->catalog, log_id),
                                                 "(other regions)", list->catalog->wanted_region)};
    return recent->name;
}

uint32_t shortlist_kernel(struct shortlist *list, uint32_t log_id, bool is_mangled) {
    struct catalog *const catalog = list->catalog;
    const uint64_t key = (uint64_t)is_mangled << 32 | log_id;
    struct recent_name *const recent = &list->kernels.recent[log_id % RECENT_NAMES];
    if (recent->key == key)
        return recent->name.string;
    const char *const text = log_strings_text(&catalog->strings, log_id);
    *recent = (struct recent_name){.key = key};
    if (!text)
        return 0;
    char *const demangled = is_mangled ? demangle(text) : NULL;
    struct buffer clean = {0};
    buffer_add_utf8(&clean, demangled ? demangled : text, strlen(demangled ? demangled : text));
    recent->name =
        list_name(&list->kernels, catalog->profile, buffer_string(&clean), "(other kernels)", NULL);
    limit_check(&catalog->passed, LIMIT_KERNEL_NAMES, recent->name.is_joined);
    buffer_finish(&clean);
    free(demangled);
    return recent->name.string;
}

static uint32_t child_of(const struct shortlist *list, uint32_t parent, uint32_t name) {
    return (uint32_t)map_get(&list->children, (uint64_t)parent << 32 | name).number;
}

/* Past PATHS_MAX, all new regions inside a path share one nameless child, which has no children
 * itself. */
uint32_t shortlist_path(struct shortlist *list, uint32_t parent, struct listed_name name) {
    struct listed_path path = shortlist_path_at(list, parent);
    if (path.passed.bits >> LIMIT_PATHS & 1)
        return parent;
    uint32_t child = child_of(list, parent, name.string);
    if (child == 0 && parent != 0 && list->paths.count >= PATHS_MAX) {
        name = (struct listed_name){0};
        child = child_of(list, parent, 0);
    }
    if (child != 0)
        return child;
    struct profile *const profile = list->catalog->profile;
    if (name.string)
        path.region =
            profile_add_region(profile, path.region,
                               profile_region_name(profile, profile_string(profile, name.string)));
    limit_check(&path.passed, LIMIT_REGION_NAMES, name.is_joined);
    limit_check(&path.passed, LIMIT_PATHS, name.string == 0);
    VECTOR_PUSH(&list->paths, path);
    map_put_number(&list->children, (uint64_t)parent << 32 | name.string, list->paths.count);
    return (uint32_t)list->paths.count;
}
