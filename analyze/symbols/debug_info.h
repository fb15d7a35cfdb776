/* Functions, lines and inlined calls of one binary. */
#ifndef UM_SYMBOLS_DEBUG_INFO_H
#define UM_SYMBOLS_DEBUG_INFO_H

#include "analyze/symbols/binary.h"

enum { INLINE_DEPTH_MAX = 64 };

/* Strings may be NULL; they last as long as the debug_info. function may be mangled. */
struct source_frame {
    const char *function;
    const char *file; /* relative to where the compiler ran, if it lies below that */
    uint32_t line;
    const char *folder; /* where the compiler ran */
};

struct debug_info;

struct debug_info *debug_info_create(const struct binary *binary);
void debug_info_destroy(struct debug_info *info);

/* Fills at least one frame, outermost first, and returns how many. */
size_t debug_info_lookup(struct debug_info *info, uint64_t address,
                         struct source_frame frames[INLINE_DEPTH_MAX]);

#endif
