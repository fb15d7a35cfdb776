/* The window that um-record was given, over all of a run's processes. */
#ifndef UM_MODEL_RUN_WINDOW_H
#define UM_MODEL_RUN_WINDOW_H

#include "analyze/base/buffer.h"
#include "analyze/model/profile.h"

/* Options that were not given are 0 or NULL. Where processes differ, they are the lowest rank's. */
struct run_window {
    bool is_set;
    bool is_mixed; /* processes were recorded with different windows, or some with none */
    uint64_t delay_ns, duration_ns;
    const char *range, *region;
    uint64_t recorded_ns, openings; /* the most of any process */
    bool has_unmeasured_process;    /* one that used the GPU, but not inside its window */
    bool is_silent;                 /* in some process, no record shows that the counters worked */
};

/* The texts last until the profile gets another string. */
struct run_window run_window_of(const struct profile *profile);

bool run_windows_are_alike(const struct run_window *a, const struct run_window *b);

/* What was asked for: "region solve from 2.0 s", or "the whole run". */
void buffer_add_window_choice(struct buffer *out, const struct run_window *window);

/* The same, and how much that came to. */
void buffer_add_window(struct buffer *out, const struct run_window *window);

#endif
