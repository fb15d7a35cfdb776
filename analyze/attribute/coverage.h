/* What one log could and could not see. */
#ifndef UM_ATTRIBUTE_COVERAGE_H
#define UM_ATTRIBUTE_COVERAGE_H

#include "analyze/attribute/scene.h"
#include "analyze/attribute/silence.h"
#include "analyze/attribute/window.h"

/* Zeroed, with `scene` and `window` set, is ready. */
struct log_coverage {
    struct scene *scene;
    struct window *window;
    struct silence silence;
    bool has_driver_record; /* of Unified Memory */
    uint64_t undated_events;
};

/* Completes the process's record, which it returns, and notes what was not captured. */
struct process_values record_coverage(struct log_coverage *coverage, const struct log_state *state,
                                      const char *path);

#endif
