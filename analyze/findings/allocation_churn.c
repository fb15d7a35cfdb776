#include "analyze/findings/diagnosis.h"

#include "analyze/base/strings.h"
#include "analyze/model/site.h"

/* Replacements are counted at a site, which can also make arrays that last. */
enum { REPLACEMENTS_MIN = 9, OWN_INSTANCES_MIN = 3 };

static void add_site(const struct diagnosis *diagnosis, struct buffer *out,
                     const struct allocation *allocation) {
    const struct profile *const profile = diagnosis->profile;
    if (!allocation->site)
        return;
    buffer_add(out, " at ");
    add_name(diagnosis, out, file_name_of(profile_string(profile, allocation->site)));
    if (!allocation->caller)
        return;
    buffer_add(out, ", called from ");
    add_name(diagnosis, out, file_name_of(profile_string(profile, allocation->caller)));
}

static void describe(const struct diagnosis *diagnosis, struct finding *finding,
                     const struct allocation *allocation, const struct tally *churn) {
    const enum fact first_use = has_fact(diagnosis, FACT_ARRIVAL) ? FACT_ARRIVAL : FACT_FIRST_TOUCH;
    buffer_printf(&finding->headline, " %s allocated%s and freed %s times",
                  size_of(diagnosis).instances > 1 ? "is" : "and others of its size are",
                  has_fact(diagnosis, first_use) ? ", faulted in" : "",
                  grouped_text(churn->count).text);
    add_sentence(&finding->evidence, "In all %s was allocated", bytes_text(churn->bytes).text);
    add_site(diagnosis, &finding->evidence, allocation);
    if (has_fact(diagnosis, first_use)) {
        buffer_add(&finding->evidence, ", and the GPU had to fault in each new allocation");
        add_place(diagnosis, &finding->evidence, first_use);
        buffer_add(&finding->evidence, ".");
    } else {
        buffer_add(&finding->evidence,
                   ". Each allocation needs new pages, and each free waits for the GPU.");
    }
    if (allocation->caller && churn->peak >= churn->count)
        add_sentence(&finding->evidence, "That line allocates %s times for all its callers.",
                     grouped_text(instances_at_site(diagnosis, allocation->site)).text);
}

void find_allocation_churn(struct diagnosis *diagnosis) {
    const struct tally churn = sum_of(diagnosis, FACT_CHURN);
    /* Without allocation records, all that shows it is that nothing came back. */
    if (kind_of(diagnosis) == KIND_INFERRED && diagnosis->index->has_holes)
        return;
    if (churn.peak < REPLACEMENTS_MIN ||
        (churn.count < OWN_INSTANCES_MIN * (uint64_t)diagnosis->run->active_processes &&
         churn.count < churn.peak))
        return;
    const struct allocation *const allocation =
        profile_key(diagnosis->profile, TABLE_ALLOCATIONS, diagnosis->allocation);
    struct situation situation = situation_of(diagnosis, PROBLEM_CHURN, 0);
    situation.is_host_only = is_host_only(diagnosis);
    situation.needs_pool =
        !situation.is_view && (allocation->caller || has_fact(diagnosis, FACT_OVERLAP));
    struct finding *const finding = add_finding(diagnosis, &churn, &situation);
    /* The time in the calls themselves is not recorded. */
    if (churn.stall_ns + churn.copy_ns + churn.gpu_wait_ns + churn.host_wait_ns == 0)
        finding->has_cost = finding->saving.is_known = false;
    /* In an import, a row stands for all the allocations of its size. */
    if (allocation->kind != KIND_INFERRED && size_of(diagnosis).instances == 1)
        finding->family = 0;
    if (allocation->kind != KIND_INFERRED) {
        describe(diagnosis, finding, allocation, &churn);
        return;
    }
    buffer_add(&finding->headline, " seems to be allocated and freed over and over");
    add_sentence(&finding->evidence,
                 "Pages went to the GPU again %s times without having come back, each "
                 "time after a free and a new managed allocation. They were fetched",
                 grouped_text(churn.count).text);
    add_place(diagnosis, &finding->evidence, FACT_CHURN);
    buffer_add(&finding->evidence, ".");
}
