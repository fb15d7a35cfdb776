/* Whether a run is worth fixing. Every format asks here. */
#ifndef UM_OUTPUT_REPORT_VERDICT_H
#define UM_OUTPUT_REPORT_VERDICT_H

#include "analyze/base/units.h"
#include "analyze/output/report/report.h"

enum run_verdict { RUN_UNKNOWN, RUN_WORTH_FIXING, RUN_CLEAR };

struct judgement {
    enum run_verdict verdict;
    /* Why the verdict is unknown. NULL where it is only that no fix is known for the traffic. */
    const char *doubt;
    double traffic_percent; /* the largest share of a process's time that its traffic took */

    /* The process with the largest share of its time to gain; NULL where they cannot be told apart,
     * and the times are then means. */
    const struct process *worst;
    uint64_t likely_ns, low_ns, high_ns, span_ns;
    bool is_of_region;     /* the span is the time in the regions that --region selects */
    bool is_from_gpu_work; /* the span leaves out the time before that */
};

struct judgement judge_run(const struct report *report, const struct findings *findings);

const char *run_verdict_name(enum run_verdict verdict);

#endif
