/* CUPTI's Unified Memory records, whose fields mean something else for each counter kind. */
#ifndef UM_FORMAT_COUNTER_H
#define UM_FORMAT_COUNTER_H

#include "lib/format/events.h"

struct um_counter_record {
    uint32_t kind;
    uint64_t value;
    uint64_t start;
    uint64_t end;
    uint64_t address;
    uint32_t source_id;
    uint32_t destination_id;
    uint32_t flags;
    uint64_t processors; /* thrashing, where the record has this field; else 0 */
};

/* Takes only the fields that are defined for the kind: the others hold junk. */
void um_counter_event(const struct um_counter_record *record, struct um_event *event);

#endif
