/* The regions, kernels and markers of one process: for each column, the one that fills most of it.
 */
#ifndef UM_OUTPUT_HTML_LANES_H
#define UM_OUTPUT_HTML_LANES_H

#include "analyze/base/json_writer.h"
#include "analyze/output/html/time_axis.h"

struct lane;

/* Set `axis` and zero the rest. */
struct lanes {
    const struct time_axis *axis;
    VECTOR(struct lane *) all;
    struct map thread_names;
    uint64_t events_left_out;
};

void lanes_see(struct lanes *lanes, const struct observation *seen);
void add_lanes(struct json *out, struct lanes *lanes, const struct report *report);
void lanes_finish(struct lanes *lanes);

#endif
