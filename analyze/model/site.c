#include "analyze/model/site.h"

#include "analyze/base/strings.h"
#include "analyze/symbols/cxx_name.h"

static enum frame_role role_of(const struct profile *profile, const struct frame *key) {
    const char *const function = profile_string(profile, key->function);
    const char *const file = profile_string(profile, key->file);
    const char *const module = profile_string(profile, key->module);
    const enum frame_role role = frame_role_of(function, file, module);
    return role == FRAME_USER && frame_matches(profile->skipped_frames, function, file, module)
               ? FRAME_LIBRARY
               : role;
}

/* Roles are cached, since finding one takes a hundred globs, and many stacks share each frame. */
enum frame_role profile_frame_role(const struct profile *profile, uint32_t frame) {
    struct frame_roles *const roles = profile->roles;
    if (frame == 0)
        return FRAME_LIBRARY;
    while (roles->known.count < frame)
        VECTOR_PUSH(&roles->known, 0);
    if (roles->known.items[frame - 1] == 0)
        roles->known.items[frame - 1] =
            (uint8_t)(role_of(profile, profile_key(profile, TABLE_FRAMES, frame)) + 1);
    return roles->known.items[frame - 1] - 1U;
}

void profile_skip_frames(struct profile *profile, const char *const *globs) {
    profile->skipped_frames = globs;
    profile->roles->known.count = 0;
}

uint32_t stack_from_site(const struct profile *profile, uint32_t stack) {
    for (uint32_t id = stack; id != 0; id = stack_caller(profile, id)) {
        const struct stack *const node = profile_key(profile, TABLE_STACKS, id);
        if (profile_frame_role(profile, node->frame) != FRAME_USER)
            continue;
        const struct stack *const caller = profile_key(profile, TABLE_STACKS, node->caller);
        if (!caller ||
            !is_allocate_method(profile_string(profile, stack_frame(profile, id)->function)) ||
            profile_frame_role(profile, caller->frame) == FRAME_USER)
            return id;
    }
    return stack;
}

bool stack_is_users(const struct profile *profile, uint32_t stack) {
    const struct stack *const node = profile_key(profile, TABLE_STACKS, stack);
    return node && profile_frame_role(profile, node->frame) == FRAME_USER;
}

uint32_t stack_from_callee(const struct profile *profile, uint32_t stack, uint32_t site) {
    while (stack != site && stack_caller(profile, stack) != site)
        stack = stack_caller(profile, stack);
    return stack;
}

const struct frame *stack_frame(const struct profile *profile, uint32_t stack) {
    const struct stack *const node = profile_key(profile, TABLE_STACKS, stack);
    return node ? profile_key(profile, TABLE_FRAMES, node->frame) : NULL;
}

uint32_t stack_caller(const struct profile *profile, uint32_t stack) {
    return ((const struct stack *)profile_key(profile, TABLE_STACKS, stack))->caller;
}

const char *frame_name(const struct profile *profile, const struct frame *frame) {
    return profile_string(profile, frame->function ? frame->function : frame->location);
}

const char *allocation_label(const struct profile *profile, uint32_t allocation) {
    const struct allocation *const key = profile_key(profile, TABLE_ALLOCATIONS, allocation);
    const char *const name = profile_string(profile, key->name);
    return is_named_by_line(key) ? file_name_of(name) : name;
}

uint32_t stack_from_location(const struct profile *profile, uint32_t stack, uint32_t location) {
    while (stack != 0 && stack_frame(profile, stack)->location != location)
        stack = stack_caller(profile, stack);
    return stack;
}

void buffer_add_line_name(struct buffer *out, const struct profile *profile, uint32_t stack,
                          uint32_t location) {
    const struct frame *const frame =
        stack_frame(profile, stack_from_location(profile, stack, location));
    const size_t start = out->size;
    if (frame && frame->function && frame->line == 0)
        buffer_add_bare_name(out, profile_string(profile, frame->function));
    if (out->size == start)
        buffer_add(out, or_empty(profile_string(profile, location)));
}
