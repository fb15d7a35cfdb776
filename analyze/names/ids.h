/* Numbers that are easy to mix up, each with a type of its own. */
#ifndef UM_NAMES_IDS_H
#define UM_NAMES_IDS_H

#include <stdint.h>

/* CUDA's number for a GPU in one process, which is what events hold. */
struct gpu_ordinal {
    uint32_t number;
};

/* Counts one log's GPUs from 1; 0 is none. The profile's id for a GPU is a third number. */
struct gpu_slot {
    uint32_t number;
};

/* The code behind an event, within one pass; 0 is nowhere. */
struct context_id {
    uint32_t number;
};

#endif
