/* What the rules, one for each file here, work with. */
#ifndef UM_FINDINGS_DIAGNOSIS_H
#define UM_FINDINGS_DIAGNOSIS_H

#include "analyze/base/units.h"
#include "analyze/findings/findings.h"
#include "analyze/findings/setting.h"
#include "analyze/findings/source.h"

struct diagnosis {
    const struct profile *profile;
    const struct run *run;
    const struct fact_index *index;
    struct findings *findings;
    size_t name_width;
    bool is_filtered;
    struct run_setting setting;
    struct sources *sources;
    struct map rows_by_line;   /* how many rows each line names or allocates */
    struct map site_instances; /* by site, for rows with callers */
    struct map line_names;     /* the names that are only a line */
    struct map selected;       /* allocations with rows in the view */
    struct map clustered;      /* allocations that share a bouncing page */
    const struct rule *rule;   /* being applied */
    uint32_t precedence;
    uint32_t allocation; /* that it is applied to */
    uint32_t family;     /* its pool, or itself */
    struct facts facts;  /* of that allocation; of a pool, also those of its pieces */
};

struct rule {
    const char *id;
    void (*find)(struct diagnosis *diagnosis);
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
void find_host_only(struct diagnosis *diagnosis);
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
 * copy time where that is larger. Its advice and its saving follow from the situation. It lasts
 * until the next is added. */
struct finding *add_finding(struct diagnosis *diagnosis, const struct tally *involved,
                            struct situation *situation);

/* In place of the situation's part. */
void set_ranges(struct finding *finding, struct portion portion);

static inline uint64_t instances_at_site(const struct diagnosis *diagnosis, uint32_t site) {
    return map_get(&diagnosis->site_instances, site).number;
}

/* Whether only the host uses the allocation, and a GPU's use would have shown. */
bool is_host_only(const struct diagnosis *diagnosis);

/* Whether nearly all of its bouncing is that of a page that it shares. */
bool bounces_with_its_page(struct facts facts);

/* situation.c */
/* `marks` is the set of those that the problem is about. The rule adds what only it knows. */
struct situation situation_of(const struct diagnosis *diagnosis, enum problem problem,
                              uint32_t marks);
struct situation bouncing_situation(const struct diagnosis *diagnosis, enum problem problem);
uint32_t calls_made(const struct diagnosis *diagnosis);
bool is_only_read(const struct diagnosis *diagnosis);
bool is_unused_by_kernels(const struct diagnosis *diagnosis); /* as far as faults show */
enum answer host_is_mpi(const struct diagnosis *diagnosis);

/* Sets the finding's steps, advice, cure and saving. */
void advise(const struct diagnosis *diagnosis, struct finding *finding, struct situation *situation,
            const struct tally *involved);

/* wording.c */
void add_name(const struct diagnosis *diagnosis, struct buffer *out, const char *name);
void add_partner_name(const struct diagnosis *diagnosis, struct buffer *out, uint32_t name);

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

/* How much room the GPU had, what takes the rest, and by how much the data exceeds it. */
void add_capacity(const struct diagnosis *diagnosis, struct buffer *out, uint64_t excess_bytes);

/* That, where an array's first use does not fit. */
void add_misfit(const struct diagnosis *diagnosis, struct buffer *out,
                const struct situation *situation);

/* Which offsets a finding is about, and whether they seem to lie in a pool. */
void add_offsets(const struct diagnosis *diagnosis, struct finding *finding);

#endif
