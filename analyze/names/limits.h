/* The limits of the pass that can change what a report says. docs/dev/limits.md lists them. */
#ifndef UM_NAMES_LIMITS_H
#define UM_NAMES_LIMITS_H

#include "analyze/model/profile.h"

enum {
    EXACT_NAMES_MAX = 1024,
    NAMES_MAX = 8192,
    PATHS_MAX = 1 << 14,
    LAUNCHES_KEPT = 1 << 18, /* CUDA blocks a thread whose stream is about a thousand behind */
    RUNNING_MAX = 4096,
    HINTS_KEPT = 4096,
    OPEN_FAULTS_MAX = 1024,
    PIECE_DEPTH_MAX = 16,
    ADVISED_RANGES_MAX = 64,
    ROW_RANGES_MAX = 256,
    TWINS_MAX = 64,
    DEVICES_MAX = 4096,
    GPUS_COUNTED = 32,
    /* Real records lie within one block; this bounds the work that a damaged one can ask for. */
    TRACKED_RECORD_MAX = 32 * DRIVER_BLOCK_SIZE,
};

enum limit {
    LIMIT_REGION_NAMES,
    LIMIT_KERNEL_NAMES,
    LIMIT_PATHS,
    LIMIT_LAUNCHES,
    LIMIT_RUNNING,
    LIMIT_HINTS,
    LIMIT_OPEN_FAULTS,
    LIMIT_PIECE_DEPTH,
    LIMIT_ADVISED_RANGES,
    LIMIT_ROW_RANGES,
    LIMIT_TWINS,
    LIMIT_DEVICES,
    LIMIT_COUNTED_GPUS,
    LIMIT_RECORD_SIZE,
    LIMIT_TEXT_SIZE,
    LIMIT_COUNT,
};

/* Zeroed is none. */
struct passed_limits {
    uint32_t bits;
};

static inline void limit_check(struct passed_limits *passed, enum limit limit, bool is_passed) {
    passed->bits |= (uint32_t)is_passed << limit;
}

void limits_note(struct passed_limits passed, struct profile *profile, uint32_t process);

#endif
