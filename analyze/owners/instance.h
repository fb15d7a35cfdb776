/* One lifetime of one allocation, or of a named piece inside one. */
#ifndef UM_OWNERS_INSTANCE_H
#define UM_OWNERS_INSTANCE_H

#include "analyze/owners/tallies.h"

#include <stdbool.h>

/* A name replaces one of the same or a lower rank. */
enum naming { NAMED_BY_NOTHING, NAMED_BY_SYMBOL, NAMED_BY_KOKKOS, NAMED_BY_NVTX };

/* A million can be live, so it is kept small. */
struct instance {
    uint64_t base, end;
    uint64_t born, died;
    uint64_t passed_until;   /* of a root: the end of the last kernel that was passed it */
    struct instance *parent; /* of a piece, which holds a reference to it */
    void *pieces;            /* a tsearch tree */
    union {                  /* NULL until first use, since most allocations see no traffic */
        struct tallies *tallies;
        uint8_t *packed_tallies;
    };
    uint32_t number; /* counts the process's instances */
    uint32_t serial; /* the log's, which pairs it with its free */
    uint32_t log_stack;
    uint32_t name;
    uint32_t references;
    uint32_t last_step; /* of a root: the kernel that last fetched its pages */
    uint32_t
        kernel_blocks; /* of a root: the most managed memory that a kernel was passed with it */
    uint16_t passes;   /* of a root: the launches that were passed it, as far as this counts */
    uint8_t kind;      /* enum memory_kind */
    uint8_t naming;
    uint8_t source;   /* of a piece */
    uint8_t depth;    /* 0 unless it is a piece */
    int8_t time_owed; /* of copy time, in sixteenths of a nanosecond */
    /* From first_side on, these are set only in roots, so that naming pieces changes nothing. */
    uint8_t first_side;
    uint8_t accesses; /* the ACCESSES of a pattern, in units of HOST_READS */
    bool has_view : 1;
    bool is_packed : 1;
    bool has_placement : 1;
    bool has_mapping : 1;    /* some of it has been mapped remotely */
    bool is_used_pinned : 1; /* kernels were passed it, or a piece, in pinned memory */
    bool is_crowded_out : 1; /* and on the host, while the GPU had no room to spare */
    bool has_history : 1;    /* the page table's entries for its addresses are its own */
    bool has_migrated : 1;
    bool has_gone_to_gpu : 1;
    bool may_be_filled : 1;  /* by the host, a copy, or another kernel than the last */
    bool is_initialised : 1; /* it has migrated, or both sides have faulted on it */
    bool has_first_touch : 1;
    bool has_advice : 1;
    bool has_prefetches : 1;
    bool has_census : 1;
    bool shares_block : 1; /* with another allocation, at some time */
    bool meets_gpu : 1;    /* through one of its pieces */
    bool has_had_pieces : 1;
    bool is_pooled : 1;
    bool has_unseen_use : 1; /* it was alive while the window rested */
    bool is_free_paused : 1; /* its free does not count */
    bool follows_free : 1; /* it was allocated so soon after a free that records may be mixed up */
};

/* Some bytes of a record, and whose they are. */
struct part {
    struct instance *owner;
    uint64_t address;
    uint64_t bytes;
};

/* The allocation that a piece lies in; any other instance is its own root. */
static inline struct instance *root_of(struct instance *instance) {
    while (instance->parent)
        instance = instance->parent;
    return instance;
}

#endif
