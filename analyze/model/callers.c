/* Decides which of a site's call paths are different arrays, as when one helper allocates for many
 * callers. The paths are compared from the site outwards. At the first frame where they part, the
 * branches are different arrays if they were alive together, or if the function that they share
 * launches no kernels, and so is only a helper. Each branch is then split again by a stricter rule:
 * its parts must have been alive together, and must differ in size or each have a line of their
 * own. */
#include "analyze/model/callers.h"

#include "analyze/base/map.h"
#include "analyze/model/site.h"

struct splitter {
    const struct profile *profile;
    struct map paths_through; /* location -> how many paths go through it */
    uint32_t groups;
};

struct fork {
    struct allocation_path *paths;
    size_t count;
    uint32_t caller;     /* the line at which these last parted from other paths */
    bool are_concurrent; /* two paths that part here were alive together */
    bool have_launched;  /* the function that they share launches kernels */
};

static struct allocation_values values_of(const struct splitter *splitter,
                                          const struct allocation_path *path) {
    struct allocation_values values;
    profile_values(splitter->profile, TABLE_ALLOCATIONS, path->id, &values);
    return values;
}

void path_skip_libraries(const struct profile *profile, struct allocation_path *path) {
    for (const uint32_t own = stack_from_site(profile, path->at); path->at != own; path->distance++)
        path->at = stack_caller(profile, path->at);
    path->line = path->at ? stack_frame(profile, path->at)->location : 0;
}

static uint64_t bits_up_to(uint32_t distance) {
    return frame_bit(distance) | (frame_bit(distance) - 1);
}

/* Returns whether any path goes on. */
static bool step_outwards(const struct splitter *splitter, struct fork *fork) {
    bool goes_on = false;
    fork->are_concurrent = false;
    for (struct allocation_path *path = fork->paths; path < fork->paths + fork->count; path++) {
        if (path->at == 0)
            continue;
        const uint64_t passed = bits_up_to(MIN(path->distance, 62));
        path->at = stack_caller(splitter->profile, path->at);
        path->distance++;
        path_skip_libraries(splitter->profile, path);
        /* A library's own lines tell the user nothing. */
        if (!stack_is_users(splitter->profile, path->at))
            path->at = path->line = 0;
        const struct allocation_values values = values_of(splitter, path);
        fork->are_concurrent |= (values.parts_at & bits_up_to(path->distance) & ~passed) != 0;
        fork->have_launched |= (values.launches_at & bits_up_to(path->distance)) != 0;
        goes_on |= path->at != 0;
    }
    return goes_on;
}

static int compare_lines(const void *a, const void *b, void *context) {
    (void)context;
    return COMPARE(((const struct allocation_path *)a)->line,
                   ((const struct allocation_path *)b)->line);
}

static size_t branch_end(const struct fork *fork, size_t first) {
    size_t end = first + 1;
    while (end < fork->count && fork->paths[end].line == fork->paths[first].line)
        end++;
    return end;
}

static bool are_branches_distinct(const struct splitter *splitter, const struct fork *fork) {
    bool have_own_lines = true;
    bool have_one_size = true;
    uint64_t last_size = 0;
    for (size_t first = 0, end; first < fork->count; first = end) {
        end = branch_end(fork, first);
        const uint32_t line = fork->paths[first].line;
        if (line == fork->caller)
            return false; /* recursion */
        uint64_t size = 0;
        for (size_t i = first; i < end; i++)
            size = MAX(size, values_of(splitter, &fork->paths[i]).size_bytes);
        have_own_lines &= map_get(&splitter->paths_through, line).number == end - first;
        have_one_size &= first == 0 || size == last_size;
        last_size = size;
    }
    return have_own_lines || !have_one_size;
}

/* The line that names a group. A line with two calls that allocate takes precedence, if it lies
 * further out than where the group parted from the others. */
static uint32_t caller_of_twins(const struct profile *profile, const struct fork *fork) {
    uint32_t best = 0;
    for (const struct allocation_path *path = fork->paths; path < fork->paths + fork->count;
         path++) {
        const uint32_t line = path->key.caller;
        const uint32_t from = stack_from_location(profile, path->key.stack,
                                                  fork->caller ? fork->caller : path->key.site);
        if (line && from && stack_from_location(profile, stack_caller(profile, from), line) &&
            (!best || profile_compare(profile, TABLE_STRINGS, line, best) < 0))
            best = line;
    }
    return best ? best : fork->caller;
}

static void split(struct splitter *splitter, struct fork fork, bool is_first) {
    bool have_parted = false;
    while (fork.count > 1 && !have_parted && step_outwards(splitter, &fork)) {
        sort(fork.paths, fork.count, sizeof *fork.paths, compare_lines, NULL);
        have_parted = branch_end(&fork, 0) < fork.count;
    }
    if (have_parted && (is_first ? fork.are_concurrent || !fork.have_launched
                                 : fork.are_concurrent && are_branches_distinct(splitter, &fork))) {
        for (size_t first = 0, end; first < fork.count; first = end) {
            end = branch_end(&fork, first);
            const uint32_t line = fork.paths[first].line;
            split(
                splitter,
                (struct fork){fork.paths + first, end - first, .caller = line ? line : fork.caller},
                false);
        }
        return;
    }
    splitter->groups++;
    fork.caller = caller_of_twins(splitter->profile, &fork);
    for (size_t i = 0; i < fork.count; i++) {
        fork.paths[i].group = splitter->groups;
        fork.paths[i].key.caller = fork.caller;
    }
}

static void count_lines(struct splitter *splitter, const struct allocation_path *paths,
                        size_t count) {
    struct map last_path = {0};
    for (size_t i = 0; i < count; i++) {
        for (uint32_t id = paths[i].at; id != 0; id = stack_caller(splitter->profile, id)) {
            const uint32_t line = stack_frame(splitter->profile, id)->location;
            if (map_get(&last_path, line).number != i + 1)
                map_put_number(&splitter->paths_through, line,
                               map_get(&splitter->paths_through, line).number + 1);
            map_put_number(&last_path, line, i + 1);
        }
    }
    map_finish(&last_path);
}

void callers_split(const struct profile *profile, struct allocation_path *paths, size_t count) {
    struct splitter splitter = {.profile = profile};
    count_lines(&splitter, paths, count > 1 ? count : 0);
    split(&splitter, (struct fork){.paths = paths, .count = count}, true);
    map_finish(&splitter.paths_through);
}
