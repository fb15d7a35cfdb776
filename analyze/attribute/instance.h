/* One lifetime of one allocation, or of a named piece inside one. */
#ifndef UM_ATTRIBUTE_INSTANCE_H
#define UM_ATTRIBUTE_INSTANCE_H

#include "analyze/attribute/pages.h"
#include "analyze/attribute/tallies.h"

/* A name replaces one of the same or a lower rank. */
enum naming { NAMED_BY_NOTHING, NAMED_BY_SYMBOL, NAMED_BY_KOKKOS, NAMED_BY_NVTX };
enum side { SIDE_NONE, SIDE_HOST, SIDE_GPU };

/* Made on first use, since most allocations see no traffic. */
struct usage {
    struct tallies tallies;
    struct pages pages;
    struct map slices;         /* residency: address -> the last sweep's answer */
    uint64_t allocation_calls; /* an inferred range: how many had been made at its last move */
    uint64_t read_mostly_base, read_mostly_end; /* around all ranges so advised */
    uint32_t read_mostly;                       /* the context of that advice, while it holds */
    uint32_t advice; /* a bit for each advice fact, from FACT_READ_MOSTLY_CALL */
    enum side first_side;
    bool has_migrated;
    bool is_initialised; /* it has migrated, or both sides have faulted on it */
};

struct instance {
    uint64_t base, end;
    uint64_t born, died;
    struct instance *parent; /* while both are live */
    void *pieces;            /* a tsearch tree */
    struct usage *usage;
    uint32_t ordinal;
    uint32_t serial;
    uint32_t stack; /* the log's id */
    uint32_t name;
    uint32_t references;
    uint32_t position; /* scratch, for finding it in a short-lived list */
    uint8_t kind;      /* enum memory_kind */
    uint8_t naming;
    uint8_t source; /* of a piece */
    uint8_t depth;  /* 0 unless it is a piece */
    bool has_view;
};

static inline bool is_read_mostly(const struct usage *usage, uint64_t address) {
    return usage->read_mostly && address >= usage->read_mostly_base &&
           address < usage->read_mostly_end;
}

static inline struct usage *usage_of(struct instance *instance) {
    if (!instance->usage)
        instance->usage = allocate(1, sizeof *instance->usage);
    return instance->usage;
}

#endif
