/* What the probe's log says about the recording. */
#ifndef UM_CHECK_LOG_FACTS_H
#define UM_CHECK_LOG_FACTS_H

#include "lib/format/events.h"

#include <stdbool.h>

enum { UM_FACT_NOTES_MAX = 8, UM_FACT_LAUNCHES_MAX = 64, UM_FACT_TEXT_MAX = 1024 };

struct um_log_facts {
    bool is_ended;
    uint32_t counters; /* the set that CUPTI accepted */
    uint32_t refusal;  /* the last CUptiResult other than 0 from configuring */
    uint64_t records[UM_COUNTER_DTOD + 1];
    uint64_t lost, undated;
    size_t launch_count, operation_count;
    uint32_t launches[UM_FACT_LAUNCHES_MAX], operations[UM_FACT_LAUNCHES_MAX]; /* correlation ids */
    char cupti_version[UM_FACT_TEXT_MAX], cupti_path[UM_FACT_TEXT_MAX];
    size_t note_count;
    char notes[UM_FACT_NOTES_MAX][UM_FACT_TEXT_MAX];
};

/* Reads the first log in a folder. False if there is none. */
bool um_log_facts_read(const char *folder, struct um_log_facts *facts);

/* Whether some GPU record has the correlation id of a launch. */
bool um_log_facts_match_launch(const struct um_log_facts *facts);

#endif
