#ifndef UM_MODEL_SITE_H
#define UM_MODEL_SITE_H

#include "analyze/base/buffer.h"
#include "analyze/model/profile.h"
#include "analyze/symbols/frame_role.h"

enum frame_role profile_frame_role(const struct profile *profile, uint32_t frame);

/* Sets profile->skipped_frames, which changes those roles. */
void profile_skip_frames(struct profile *profile, const char *const *globs);

/* The stack from its innermost frame of the user's own code; all of it where there is none. */
uint32_t stack_from_site(const struct profile *profile, uint32_t stack);

/* Whether a stack's innermost frame is the user's own code. */
bool stack_is_users(const struct profile *profile, uint32_t stack);

/* The stack from the library call that the site made; the stack itself where it is the site. */
uint32_t stack_from_callee(const struct profile *profile, uint32_t stack, uint32_t site);

/* The innermost frame of a stack; NULL for stack 0. */
const struct frame *stack_frame(const struct profile *profile, uint32_t stack);
uint32_t stack_caller(const struct profile *profile, uint32_t stack);

/* Its function, or module+offset where that is unknown. */
const char *frame_name(const struct profile *profile, const struct frame *frame);

/* The stack from its innermost frame at this location; 0 where there is none. */
uint32_t stack_from_location(const struct profile *profile, uint32_t stack, uint32_t location);

/* A location of that stack as a name: file:line, or else its function, or else module+offset. */
void buffer_add_line_name(struct buffer *out, const struct profile *profile, uint32_t stack,
                          uint32_t location);

/* Summaries without call paths have no twins. */
static inline bool is_named_by_line(const struct allocation *allocation) {
    return allocation->twin != 0 || allocation->name == allocation->site;
}

/* An allocation's name for people: one that is only a line loses its folders. */
const char *allocation_label(const struct profile *profile, uint32_t allocation);

#endif
