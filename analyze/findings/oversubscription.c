#include "analyze/findings/diagnosis.h"

#include <stdlib.h>

enum { EVICTORS_SHOWN = 3 };

static uint64_t peak_footprint(const struct diagnosis *diagnosis) {
    uint64_t peak = 0;
    for (size_t i = 0; i < diagnosis->run->processes.count; i++) {
        struct process_values values;
        profile_values(diagnosis->profile, TABLE_PROCESSES, diagnosis->run->processes.items[i],
                       &values);
        peak = MAX(peak, values.peak_managed_bytes);
    }
    return peak;
}

static void add_footprint(const struct diagnosis *diagnosis, struct buffer *out) {
    const struct fact_key *const where =
        fact_heaviest(diagnosis->facts, diagnosis->allocation, FACT_REFETCH);
    struct device_values device = {0};
    if (where && where->device)
        profile_values(diagnosis->profile, TABLE_DEVICES, where->device, &device);
    const uint64_t peak = peak_footprint(diagnosis);
    if (peak > 0)
        add_sentence(out, "Managed memory peaked at %s in one process.", bytes_text(peak).text);
    if (device.memory_bytes > 0)
        add_sentence(
            out, "The GPU has %s%s.", bytes_text(device.memory_bytes).text,
            peak > 0 && peak <= device.memory_bytes
                ? ", so cudaMalloc memory, another process or the page cache must take the rest"
                : "");
}

static uint64_t bytes_of(const struct profile *profile, const void *id) {
    struct tally tally;
    profile_values(profile, TABLE_FACTS, *(const uint32_t *)id, &tally);
    return tally.bytes;
}

static int compare_evictors(const void *a, const void *b, void *profile) {
    const int order = COMPARE(bytes_of(profile, b), bytes_of(profile, a));
    return order
               ? order
               : profile_compare(profile, TABLE_FACTS, *(const uint32_t *)a, *(const uint32_t *)b);
}

static void add_evictors(const struct diagnosis *diagnosis, struct buffer *out) {
    const struct fact_range range =
        facts_of(diagnosis->facts, diagnosis->allocation, FACT_EVICTED_BY);
    const struct allocation *const self =
        profile_key(diagnosis->profile, TABLE_ALLOCATIONS, diagnosis->allocation);
    VECTOR(uint32_t) ids = {0};
    for (size_t i = 0; i < range.count; i++)
        VECTOR_PUSH(&ids, range.ids[i]);
    VECTOR_SORT(&ids, compare_evictors, diagnosis->profile);
    for (size_t i = 0; i < MIN(ids.count, EVICTORS_SHOWN); i++) {
        const struct fact_key *const key =
            profile_key(diagnosis->profile, TABLE_FACTS, ids.items[i]);
        buffer_add(out, i == 0 ? " It was evicted by " : ", ");
        add_name(diagnosis, out,
                 key->partner == self->name || !key->partner
                     ? "itself"
                     : profile_string(diagnosis->profile, key->partner));
        buffer_printf(out, " (%s)", bytes_text(bytes_of(diagnosis->profile, &ids.items[i])).text);
    }
    buffer_add(out, ids.count > 0 ? "." : "");
    free(ids.items);
}

void find_oversubscription(struct diagnosis *diagnosis) {
    const struct tally refetches = sum_of(diagnosis, FACT_REFETCH);
    if (refetches.bytes == 0)
        return;
    const struct tally evictions = sum_of(diagnosis, FACT_EVICTION);
    struct tally involved = refetches;
    tally_add(&involved, &evictions);
    struct finding *const finding = add_finding(diagnosis, &involved);
    buffer_add(&finding->headline, " is evicted from the GPU and fetched again");
    add_sentence(&finding->evidence, "%s was evicted, and %s came back",
                 bytes_text(evictions.bytes).text, bytes_text(refetches.bytes).text);
    add_place(diagnosis, &finding->evidence, FACT_REFETCH);
    buffer_add(&finding->evidence, ".");
    add_evictors(diagnosis, &finding->evidence);
    add_footprint(diagnosis, &finding->evidence);

    const uint32_t remedies = untried(diagnosis, REMEDY_PREFER_HOST | REMEDY_ACCESSED_BY_GPU);
    add_sentence(&finding->advice, "work in tiles that fit the GPU.");
    if (remedies)
        add_sentence(
            &finding->advice,
            "Or leave this array on the host and let the GPU use it there. After allocating:");
    add_calls(diagnosis, finding, remedies);
}
