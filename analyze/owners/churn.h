/* Finds the allocations that replace one another. They do so at one line, whoever calls it and
 * whatever they are named. Without stacks, one size stands for one line. */
#ifndef UM_OWNERS_CHURN_H
#define UM_OWNERS_CHURN_H

#include "analyze/base/map.h"
#include "analyze/model/traffic.h"

/* The freed allocations of one line. */
struct succession {
    uint64_t first_birth, first_death, last_death;
    uint64_t replacements;
    uint32_t repeating_paths; /* the call paths that have allocated and freed again and again */
    bool has_overlap;         /* some were alive together */
};

/* What first uses came to. */
struct first_uses {
    uint64_t to_gpu, to_host, first_touched;
};

/* The allocations of one call path. */
struct lineage {
    struct succession *succession;
    uint64_t frees, longest_life, largest_freed;
    uint64_t growths;        /* frees of an allocation that was larger than all before it */
    uint64_t crossing_frees; /* of allocations that moved once, whole, between host and GPU */
    struct first_uses first_uses;
    uint32_t first_row;
    bool meets_gpu, is_host_only;
};

/* Zeroed is empty. */
struct lineages {
    struct map by_path, by_line;
};

void lineages_finish(struct lineages *lineages);

/* `line` and `path` are any numbers that tell them apart. */
struct lineage *lineage_of(struct lineages *lineages, uint64_t line, uint64_t path, uint32_t row);

void lineage_count_free(struct lineage *lineage, uint64_t bytes, uint64_t born, uint64_t died);

/* Whether an allocation that is freed now has lived through all of its line's churn so far. */
bool has_outlived_churn(const struct lineage *lineage, uint64_t born);

bool lineage_churns(const struct lineage *lineage);
bool any_lineage_churns(const struct lineages *lineages);

/* What a GPU would have to hold if each call path that churns kept its allocation instead. */
uint64_t lineages_temporary_bytes(const struct lineages *lineages);

/* NEEDS_POOL, GROWS, and CROSSES_ONCE with the side that faults, where those hold. */
pattern lineage_pattern(const struct lineage *lineage);

#endif
