/* The steps of one process's main loop, and the traffic in each. */
#ifndef UM_OUTPUT_HTML_STEP_CHART_H
#define UM_OUTPUT_HTML_STEP_CHART_H

#include "analyze/output/html/strings.h"
#include "analyze/timeline/playback.h"

struct step_bin;

struct process_steps {
    struct observation loop;
    uint32_t rank;
    uint64_t bytes;
    VECTOR(struct step_bin) bins; /* with one for before the loop and one for after; or none */
};

/* Zeroed, with `runs.spool` set to a timeline's `runs`, is ready. */
struct step_chart {
    struct spool_reader runs;
    struct process_steps current, chosen;
};

/* Takes all that a playback of that timeline gives. */
void step_chart_see(struct step_chart *chart, const struct timeline *timeline,
                    const struct playback *playback, const struct observation *seen);
void add_step_chart(struct json *out, struct step_chart *chart, const struct view *view);
void step_chart_finish(struct step_chart *chart);

#endif
