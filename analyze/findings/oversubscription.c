#include "analyze/findings/diagnosis.h"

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
    const struct fact_key *const where = facts_heaviest(diagnosis->facts, FACT_REFETCH);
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
    add_partners(diagnosis, &finding->evidence, FACT_EVICTED_BY, " It was evicted by ", "itself");
    add_footprint(diagnosis, &finding->evidence);

    const uint32_t remedies = untried(diagnosis, REMEDY_PREFER_HOST | REMEDY_ACCESSED_BY_GPU);
    add_sentence(&finding->advice, "work in tiles that fit the GPU.");
    if (remedies)
        add_sentence(
            &finding->advice,
            "Or leave this array on the host and let the GPU use it there. After allocating:");
    add_calls(diagnosis, finding, remedies);
}
