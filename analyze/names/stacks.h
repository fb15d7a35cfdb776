/* Turns a log's stacks and instruction addresses into the profile's symbolic stacks, on demand. */
#ifndef UM_NAMES_STACKS_H
#define UM_NAMES_STACKS_H

#include "analyze/names/limits.h"
#include "analyze/names/log_strings.h"
#include "analyze/names/options.h"
#include "analyze/symbols/kept_names.h"

/* A profile stack under construction, from the outside in. */
struct partial_stack {
    uint32_t stack;
    uint32_t depth;
    bool is_inside_cuda;
};

struct log_frame {
    struct um_frame record;
    uint32_t caller; /* its position in stacks.frames plus 1, or 0 */
    uint32_t depth;
    bool is_resolved;
    bool is_in_launch;
    struct partial_stack resolved;
};

struct stacks {
    struct profile *profile;
    struct symbolizer *symbolizer;
    struct log_strings *strings;
    struct passed_limits *passed;
    uint32_t process;
    struct kept_names kept;
    struct map modules; /* by log id */
    VECTOR(struct log_frame) frames;
    struct map frame_positions;    /* log id -> position in frames, plus 1 */
    struct map instructions;       /* address -> stack, where that cannot change any more */
    struct interner given;         /* the frames that the log names itself */
    VECTOR(uint32_t) given_frames; /* by their id - 1: the profile's */
    struct map sites;              /* profile stack -> stack_from_site */
};

void stacks_init(struct stacks *stacks, struct profile *profile, struct symbolizer *symbolizer,
                 struct log_strings *strings, struct passed_limits *passed);
void stacks_finish(struct stacks *stacks);

/* Takes module, frame, symbol and source records. Fails on a stack deeper than STACK_DEPTH_MAX. */
bool stacks_define(struct stacks *stacks, const struct um_event *event, struct failure *failure);

/* Frames from the outermost CUDA call inwards are left out, apart from a faulting instruction. */
uint32_t stacks_resolve(struct stacks *stacks, uint32_t log_stack);
uint32_t stacks_resolve_instruction(struct stacks *stacks, uint64_t pc, uint64_t time);

/* Whether a resolved instruction stays the same from now on. Another module may take its place. */
static inline bool stacks_is_instruction_final(const struct stacks *stacks, uint64_t pc) {
    return map_get(&stacks->instructions, pc).number != 0;
}

/* stack_from_site, remembered. */
uint32_t stacks_from_site(struct stacks *stacks, uint32_t stack);

/* The frame of the user's code that made the call, or NULL. */
const struct frame *stacks_site(struct stacks *stacks, uint32_t log_stack);

/* Depths count a log's frames from the outermost, which is 1. The innermost depth outside CUDA at
 * which two stacks have different instructions, or 0. Both must have been resolved. */
uint32_t stacks_innermost_difference(const struct stacks *stacks, uint32_t a, uint32_t b);

/* The log's stack from that depth outwards. */
uint32_t stacks_outer_part(const struct stacks *stacks, uint32_t log_stack, uint32_t depth);

/* The part of a resolved stack that some launch so far has had too, as a profile stack. */
void stacks_note_launch(struct stacks *stacks, uint32_t log_stack);
uint32_t stacks_shared_with_launch(const struct stacks *stacks, uint32_t log_stack);

uint64_t stacks_innermost_pc(const struct stacks *stacks, uint32_t log_stack);

#endif
