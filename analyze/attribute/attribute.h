/* One pass over one log, in time order, that gives every event its owners. */
#ifndef UM_ATTRIBUTE_ATTRIBUTE_H
#define UM_ATTRIBUTE_ATTRIBUTE_H

#include "analyze/base/failure.h"
#include "analyze/model/observer.h"
#include "analyze/symbols/symbolizer.h"

struct attribute_options {
    struct symbolizer *symbolizer;
    const char *ranks; /* a number list; logs of other ranks are passed over. May be NULL. */
    uint64_t from_ns;  /* since the process began recording */
    uint64_t to_ns;
    bool has_spare_core;
    bool keeps_presences;                               /* fill TABLE_PRESENCES */
    const struct observer *observer;                    /* may be NULL */
    void (*progress)(void *context, double share_read); /* may be NULL */
    void *progress_context;
};

/* `path` is for notes. The failure does not name the file. */
bool attribute_log(struct profile *profile, int file, const char *path,
                   const struct attribute_options *options, struct failure *failure);

#endif
