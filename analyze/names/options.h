/* How to read one log. */
#ifndef UM_NAMES_OPTIONS_H
#define UM_NAMES_OPTIONS_H

#include "analyze/base/failure.h"
#include "analyze/model/observer.h"
#include "analyze/symbols/symbolizer.h"

struct attribute_options {
    struct symbolizer *symbolizer;
    const char *ranks;  /* a number list; logs of other ranks are passed over. May be NULL. */
    const char *region; /* a glob for names that findings must keep exact. May be NULL. */
    uint64_t from_ns;   /* since the process began recording */
    uint64_t to_ns;
    bool has_spare_core;
    const struct observer *observer;                    /* may be NULL */
    void (*progress)(void *context, double share_read); /* may be NULL */
    void *progress_context;
};

#endif
