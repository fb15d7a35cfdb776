/* What each output format provides. */
#ifndef UM_OUTPUT_REPORT_FORMAT_H
#define UM_OUTPUT_REPORT_FORMAT_H

#include "analyze/base/failure.h"
#include "analyze/output/report/report.h"

struct format {
    const char *name;
    uint32_t dimensions; /* that the profile must keep, besides those of the view */
    bool is_binary;      /* not for a terminal */

    /* A timeline watches the events go by, one log after another, and so cannot use summaries.
     * Its state is the observer's context, which `write` gets. NULL for other formats. */
    struct observer (*observer_create)(void);
    void (*observer_destroy)(void *context);

    /* Whether this report can be written; NULL where any can. */
    bool (*check)(const struct report *report, struct failure *failure);

    /* Whether the file will show nothing and cannot itself say why; NULL where it always can. */
    bool (*is_blank)(const struct report *report, struct failure *why);

    /* The caller checks `out` for errors. */
    void (*write)(FILE *out, const struct report *report, void *context);
};

#endif
