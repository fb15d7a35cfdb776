/* The page's timeline: the traffic of all ranks, the lanes of the busiest, and a map for each of
 * the costliest allocations, from the process in which it moved most. */
#ifndef UM_OUTPUT_HTML_TIMELINE_DATA_H
#define UM_OUTPUT_HTML_TIMELINE_DATA_H

#include "analyze/base/json_writer.h"
#include "analyze/output/report/report.h"
#include "analyze/timeline/timeline.h"

/* It comes last, as its maps take the room that is left in `out`. */
void add_timeline(struct json *out, const struct report *report, const struct view *allocations,
                  const struct findings *findings, const struct timeline *timeline);

#endif
