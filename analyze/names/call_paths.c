#include "analyze/names/call_paths.h"

#include "analyze/base/buffer.h"
#include "analyze/model/site.h"

#include <stdlib.h>

enum { FORKS_MAX = 64 };

void call_paths_finish(struct call_paths *paths) {
    map_finish_with(&paths->by_log_stack, free);
    map_finish(&paths->by_stack);
    map_finish(&paths->forks);
    free(paths->live.items);
}

static uint32_t fork_at(struct call_paths *paths, uint32_t parent, uint32_t location) {
    const uint64_t key = (uint64_t)parent << 32 | location;
    if (map_get(&paths->forks, key).number == 0) {
        VECTOR_PUSH(&paths->live, 0);
        map_put_number(&paths->forks, key, paths->live.count);
    }
    return (uint32_t)map_get(&paths->forks, key).number;
}

static uint64_t pc_at(const struct call_paths *paths, const struct call_path *path,
                      uint32_t depth) {
    return stacks_innermost_pc(paths->stacks,
                               stacks_outer_part(paths->stacks, path->log_stack, depth));
}

/* Numbers the calls on one line, as in `f(alloc(), alloc())`; these are called twins. A compiler
 * also duplicates one call, but such copies are seldom alive together, so a new call takes the
 * lowest number that no live one has. Only the innermost line with several calls counts, or the
 * twins would multiply with each caller. */
static uint32_t choose_twin(const struct call_paths *paths, struct call_path *first,
                            const struct call_path *path) {
    if (first->twin_depth == 0)
        first->twin_depth =
            stacks_innermost_difference(paths->stacks, first->log_stack, path->log_stack);
    const uint64_t pc = pc_at(paths, path, first->twin_depth);
    uint64_t taken = 0;
    uint32_t searched = 0;
    for (const struct call_path *other = first; other && searched++ < TWINS_MAX;
         other = other->next_alike) {
        if (pc_at(paths, other, first->twin_depth) == pc)
            return other->twin;
        taken |= (uint64_t)(other->live > 0) << (other->twin - 1);
    }
    limit_check(paths->stacks->passed, LIMIT_TWINS, ~taken == 0);
    return ~taken ? (uint32_t)__builtin_ctzll(~taken) + 1 : 1;
}

static void name_twin(struct call_paths *paths, struct call_path *path) {
    struct profile *const profile = paths->stacks->profile;
    struct call_path *const first = map_get(&paths->by_stack, path->stack).pointer;
    path->name = path->site->location;
    path->twin = first ? choose_twin(paths, first, path) : 1;
    if (!first) {
        map_put_pointer(&paths->by_stack, path->stack, path);
        return;
    }
    path->next_alike = first->next_alike;
    first->next_alike = path;
    if (path->twin == 1)
        return;
    const struct frame *const line = stacks_site(
        paths->stacks, stacks_outer_part(paths->stacks, path->log_stack, first->twin_depth));
    path->twin_line = line && line->location != path->site->location ? line->location : 0;
    struct buffer name = {0};
    buffer_printf(&name, "%s #%u", profile_string(profile, path->name), path->twin);
    path->name = profile_add_string(profile, name.data);
    buffer_finish(&name);
}

struct call_path *call_path_of(struct call_paths *paths, uint32_t log_stack) {
    struct call_path *path = map_get(&paths->by_log_stack, log_stack).pointer;
    const uint32_t stack = path || !log_stack ? 0 : stacks_resolve(paths->stacks, log_stack);
    if (stack == 0)
        return path;
    const struct profile *const profile = paths->stacks->profile;
    const uint32_t site = stacks_from_site(paths->stacks, stack);
    uint32_t forks[FORKS_MAX];
    uint32_t length = 0;
    for (uint32_t id = site; id != 0 && length < FORKS_MAX;
         id = stack_caller(profile, id), length++)
        forks[length] =
            fork_at(paths, length ? forks[length - 1] : 0, stack_frame(profile, id)->location);
    path = allocate(1, sizeof *path + length * sizeof *forks);
    *path = (struct call_path){stack, stack_frame(profile, site), .log_stack = log_stack,
                               .length = length};
    for (uint32_t i = 0; i < length; i++)
        path->forks[i] = forks[i];
    name_twin(paths, path);
    map_put_pointer(&paths->by_log_stack, log_stack, path);
    return path;
}

void call_paths_allocate(struct call_paths *paths, uint32_t log_stack) {
    struct call_path *const path = call_path_of(paths, log_stack);
    if (!path)
        return;
    path->live++;
    for (uint32_t i = 0, inner = 0; i < path->length; i++) {
        const uint32_t live = ++paths->live.items[path->forks[i] - 1];
        path->parts_at |= inner > live ? frame_bit(i) : 0;
        inner = live;
    }
}

void call_paths_free(struct call_paths *paths, uint32_t log_stack) {
    struct call_path *const path = call_path_of(paths, log_stack);
    if (!path)
        return;
    path->live--;
    for (uint32_t i = 0; i < path->length; i++)
        paths->live.items[path->forks[i] - 1]--;
    if (path->launches_at != 0)
        return;
    const uint32_t launcher = stacks_shared_with_launch(paths->stacks, log_stack);
    uint32_t distance = 0;
    uint32_t id = stacks_from_site(paths->stacks, path->stack);
    for (; launcher != 0 && id != 0 && id != launcher; distance++)
        id = stack_caller(paths->stacks->profile, id);
    path->launches_at = launcher != 0 && id != 0 ? frame_bit(distance) : 0;
}
