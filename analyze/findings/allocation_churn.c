#include "analyze/findings/diagnosis.h"

#include "analyze/base/strings.h"

enum { REPLACEMENTS_MIN = 9 };

void find_allocation_churn(struct diagnosis *diagnosis) {
    const struct tally churn = sum_of(diagnosis, FACT_CHURN);
    if (churn.peak < REPLACEMENTS_MIN)
        return;
    const struct allocation *const allocation =
        profile_key(diagnosis->profile, TABLE_ALLOCATIONS, diagnosis->allocation);
    struct finding *const finding = add_finding(diagnosis, &churn);
    /* In an import, a row stands for all the allocations of its size. */
    if (allocation->kind != KIND_INFERRED && size_of(diagnosis).instances == 1)
        finding->family = 0;
    if (allocation->kind == KIND_INFERRED) {
        buffer_add(&finding->headline, " seems to be allocated and freed over and over");
        add_sentence(&finding->evidence,
                     "Pages went to the GPU again %s times without having come back, each "
                     "time after a free and a new managed allocation. They were fetched",
                     grouped_text(churn.count).text);
        add_place(diagnosis, &finding->evidence, FACT_CHURN);
    } else {
        buffer_printf(&finding->headline, " %s allocated, faulted in and freed %s times",
                      size_of(diagnosis).instances > 1 ? "is" : "and others of its size are",
                      grouped_text(churn.count).text);
        add_sentence(&finding->evidence, "In all %s was allocated", bytes_text(churn.bytes).text);
        if (allocation->site) {
            buffer_add(&finding->evidence, " at ");
            add_name(diagnosis, &finding->evidence,
                     file_name_of(profile_string(diagnosis->profile, allocation->site)));
        }
        buffer_add(&finding->evidence, ", and each new block started without pages on the GPU");
        add_place(diagnosis, &finding->evidence,
                  has_fact(diagnosis, FACT_ARRIVAL) ? FACT_ARRIVAL : FACT_FIRST_TOUCH);
    }
    buffer_add(&finding->evidence, ".");
    add_sentence(&finding->advice,
                 "allocate it once, outside the loop, or take it from a pool. In place:");
    buffer_add(&finding->code,
               allocation->kind == KIND_SYSTEM
                   ? "static void *ptr = malloc(largest_bytes); // and do not free it\n"
                   : "static void *ptr; // and do not free it\n"
                     "if (!ptr) cudaMallocManaged(&ptr, largest_bytes);\n");
}
