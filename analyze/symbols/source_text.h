/* A source file's contents, and the hash by which a log vouches for them. */
#ifndef UM_SYMBOLS_SOURCE_TEXT_H
#define UM_SYMBOLS_SOURCE_TEXT_H

#include "analyze/base/buffer.h"
#include "analyze/symbols/debug_info.h"

#include <stdbool.h>

struct source_text {
    struct buffer contents;
    char sha256[65];            /* in hex */
    uint64_t modified, changed; /* mtime and ctime, in ns */
};

/* Fails unless it is a regular file of a source's size. Otherwise, finish `contents`. */
bool source_text_read(struct source_text *text, const char *path);

/* Where a frame's file was when it was compiled or run; NULL without one. The caller frees it. */
char *source_path_of(const struct source_frame *frame);

#endif
