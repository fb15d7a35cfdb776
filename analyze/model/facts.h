/* What is known of an allocation apart from its traffic. */
#ifndef UM_MODEL_FACTS_H
#define UM_MODEL_FACTS_H

#include "analyze/model/traffic.h"

/* Summaries store these numbers. Format 1 had others too; see summary_format_1.c. */
enum fact {
    FACT_ALLOCATED_IN =
        66, /* `partner` is the function of an allocation that is named by its site */

    /* Residency, as bytes summed over sweeps. "Busy" sweeps are those during which kernels ran. */
    FACT_SAMPLED = 80,
    FACT_SAMPLED_ON_HOST,
    FACT_SAMPLED_ON_GPU,
    FACT_SAMPLED_BUSY,
    FACT_SAMPLED_BUSY_ON_HOST,
    FACT_SAMPLED_TO_GPU,
    FACT_SAMPLED_TO_HOST,
    FACT_LIMIT,
};

#endif
