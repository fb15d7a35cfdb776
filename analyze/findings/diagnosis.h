/* What the rules, one for each file here, work with. */
#ifndef UM_FINDINGS_DIAGNOSIS_H
#define UM_FINDINGS_DIAGNOSIS_H

#include "analyze/base/units.h"
#include "analyze/findings/findings.h"

/* A page bounces from this many round trips on. */
enum { TRIPS_MIN = 3 };

struct diagnosis {
    const struct profile *profile;
    const struct run *run;
    const struct fact_index *index;
    struct findings *findings;
    bool shortens_names;
    bool is_filtered;
    struct map selected;     /* allocations with rows in the view */
    struct map clustered;    /* allocations that share a bouncing page */
    const struct rule *rule; /* being applied */
    uint32_t precedence;
    uint32_t allocation; /* that it is applied to */
    uint32_t family;     /* its pool, or itself */
    struct facts facts;  /* of that allocation; of a pool, also those of its pieces */
};

struct rule {
    const char *id;
    void (*find)(struct diagnosis *diagnosis);
    enum cure cure; /* of its first remedy */
    enum traffic traffic;
    bool is_for_run;
    bool explains_others; /* its fix changes how the allocation moves altogether */
};

/* families.c: applies the rules that are not for the run to every allocation. */
void diagnose_allocations(struct diagnosis *diagnosis, const struct rule *rules, uint32_t count);

/* total.c */
/* Sets total and has_unknown_saving. */
void sum_savings(struct findings *findings, const struct view *view, const struct rule *rules);

void finding_finish(struct finding *finding);

/* Rules for one allocation. */
void find_allocation_churn(struct diagnosis *diagnosis);
void find_demand_migration(struct diagnosis *diagnosis);

void find_gpu_bounce(struct diagnosis *diagnosis);
void find_gpu_first_touch(struct diagnosis *diagnosis);
void find_harmful_advice(struct diagnosis *diagnosis);
void find_oversubscription(struct diagnosis *diagnosis);
void find_ping_pong(struct diagnosis *diagnosis);
void find_read_only_sharing(struct diagnosis *diagnosis);
void find_remote_resident(struct diagnosis *diagnosis);
void find_thrashing(struct diagnosis *diagnosis);
void find_wasted_prefetch(struct diagnosis *diagnosis);

/* Rules for the whole run. */
void find_false_sharing(struct diagnosis *diagnosis);
void find_shared_gpu(struct diagnosis *diagnosis);

static inline struct tally sum_of(const struct diagnosis *diagnosis, enum fact fact) {
    return facts_sum(diagnosis->facts, fact);
}

static inline bool has_fact(const struct diagnosis *diagnosis, enum fact fact) {
    return facts_only(diagnosis->facts, fact).count > 0;
}

enum memory_kind kind_of(const struct diagnosis *diagnosis);
struct allocation_values size_of(const struct diagnosis *diagnosis);

/* `returns` (some of an allocation's returning bytes) plus the times of their way out. */
struct tally with_way_out(struct facts facts, struct tally returns);

/* Adds a finding whose headline begins with the allocation's name. Its cost is the stall, or the
 * copy time where that is larger, and its saving follows from the rule's cure. It lasts until the
 * next is added. */
struct finding *add_finding(struct diagnosis *diagnosis, const struct tally *involved);

/* wording.c */
void add_name(const struct diagnosis *diagnosis, struct buffer *out, const char *name);

/* Appends " in KERNEL (REGION, FILE:LINE)" or the like for the code behind most of a fact. */
void add_place(const struct diagnosis *diagnosis, struct buffer *out, enum fact fact);

/* Likewise, saying how much of `bytes` it was behind where that is not nearly all. */
void add_main_place(const struct diagnosis *diagnosis, struct buffer *out, enum fact fact,
                    uint64_t bytes);
void add_place_of(const struct diagnosis *diagnosis, struct buffer *out,
                  const struct fact_key *key);

/* "GPU writes in ...; host reads in ...." */
void add_both_sides(const struct diagnosis *diagnosis, struct buffer *out, enum fact on_gpu,
                    enum fact on_host);

/* "X (4 MiB), Y (1 MiB)": the partners with the most bytes of a fact. Returns whether there are
 * any. */
bool add_partners(const struct diagnosis *diagnosis, struct buffer *out, enum fact fact,
                  const char *lead, const char *self);

/* Where all that is known of the host's code is an instruction in a library. */
void add_stack_hint(const struct diagnosis *diagnosis, struct buffer *out, enum fact on_host);

/* Starts a sentence, after a space if there is one before it. */
void add_sentence(struct buffer *out, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* remedies.c */
enum remedy {
    REMEDY_PREFETCH_TO_GPU = 1 << 0,
    REMEDY_PREFETCH_TO_HOST = 1 << 1,
    REMEDY_READ_MOSTLY = 1 << 2,
    REMEDY_PREFER_GPU = 1 << 3,
    REMEDY_PREFER_HOST = 1 << 4,
    REMEDY_ACCESSED_BY_GPU = 1 << 5,
    REMEDY_ACCESSED_BY_HOST = 1 << 6,
    REMEDY_ACCESSED_BY_PEER = 1 << 7,
};

/* Those of a set that the program does not yet use, and that work on this kind of memory. */
uint32_t untried(const struct diagnosis *diagnosis, uint32_t remedies);

/* Adds the calls, in the form that the run's CUDA version takes. */
void add_calls(const struct diagnosis *diagnosis, struct finding *finding, uint32_t remedies);

#endif
