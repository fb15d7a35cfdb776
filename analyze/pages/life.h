/* All that happened to one allocation in one process, as flows. */
#ifndef UM_PAGES_LIFE_H
#define UM_PAGES_LIFE_H

#include "analyze/pages/capacity.h"
#include "analyze/pages/census.h"
#include "analyze/pages/flows.h"

struct flow_entry {
    enum flow flow;
    pattern circumstances; /* the advice in force, BY_COUNTERS and BY_HEADERS */
    uint32_t piece;        /* the row of a named piece; 0 for the array's own */
    struct code code;
    struct tally tally;
    enum traffic_class class;
    enum leg leg;
    uint64_t covered_bytes; /* for FLOW_PREFETCH_CALL: what its line prefetched, each byte once */
};

struct life {
    VECTOR(struct flow_entry) entries;
    struct census *census;
    uint64_t base, size;
    uint64_t kernel_bytes; /* as in struct fit_evidence */
    uint64_t kept_bytes;   /* that prefer the host */
    uint64_t passes;       /* as in struct instance */
    pattern accesses;
    bool shares_block;                   /* with another allocation */
    bool meets_gpu;                      /* some record or call ties it to one */
    bool is_used_pinned, is_crowded_out; /* as in struct instance */
    bool is_unsampled;
    const struct capacity *capacity;
    const struct profile *profile;
};

#define EACH_ENTRY(entry, life)                               \
    for (struct flow_entry * (entry) = (life)->entries.items; \
         (entry) && (entry) < (life)->entries.items + (life)->entries.count; (entry)++)

bool has_class(const struct life *life, enum traffic_class class);

/* Inline, these add up only the members that the caller reads. */
static ALWAYS_INLINE struct tally life_flow(const struct life *life, enum flow flow) {
    struct tally sum = {0};
    EACH_ENTRY (entry, life) {
        if (entry->flow == flow)
            tally_add(&sum, &entry->tally);
    }
    return sum;
}

static ALWAYS_INLINE struct tally life_leg(const struct life *life, enum traffic_class class,
                                           enum leg leg) {
    struct tally sum = {0};
    EACH_ENTRY (entry, life) {
        if (entry->class == class && entry->leg == leg)
            tally_add(&sum, &entry->tally);
    }
    return sum;
}

/* Whether the entry's code is a memset, such as that of a View's constructor. */
bool is_memset(const struct life *life, const struct flow_entry *entry);

#endif
