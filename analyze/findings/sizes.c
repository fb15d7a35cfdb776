/* Sentences about how much room there is, and which bytes are concerned. */
#include "analyze/findings/diagnosis.h"

enum { OFFSETS_SHOWN = 3 };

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

static void add_room_takers(const struct diagnosis *diagnosis, struct buffer *out) {
    const struct capacity *const capacity = &diagnosis->setting.capacity;
    const uint64_t slack = capacity->gpu_bytes / 16;
    if (capacity->device_bytes > slack) {
        add_sentence(out, "%s of device memory (cudaMalloc) allocated",
                     bytes_text(capacity->device_site_bytes).text);
        if (diagnosis->setting.device_site)
            add_place_of(diagnosis, out, diagnosis->setting.device_site);
        buffer_add(out, " takes the room");
        if (capacity->device_bytes > capacity->device_site_bytes)
            buffer_printf(out, ", with %s from other lines",
                          bytes_text(capacity->device_bytes - capacity->device_site_bytes).text);
        buffer_add(out, ".");
    }
    const uint64_t explained = capacity->room_bytes + capacity->device_bytes;
    if (capacity->room_bytes > 0 && explained + 2 * slack < capacity->gpu_bytes)
        add_sentence(out,
                     "This log does not show what takes another %s; it may be another rank, "
                     "another program or "
                     "the page cache.",
                     bytes_text(capacity->gpu_bytes - explained).text);
}

void add_capacity(const struct diagnosis *diagnosis, struct buffer *out, uint64_t excess_bytes) {
    const struct capacity *const capacity = &diagnosis->setting.capacity;
    if (capacity->room_bytes == 0 || excess_bytes == 0) {
        const uint64_t peak = peak_footprint(diagnosis);
        if (peak > 0)
            add_sentence(out, "Managed memory peaked at %s in one process.", bytes_text(peak).text);
        if (capacity->gpu_bytes > 0)
            add_sentence(out, "The GPU has %s.", bytes_text(capacity->gpu_bytes).text);
    } else {
        add_sentence(out, "The GPU had room for %s of managed memory",
                     bytes_text(capacity->room_bytes).text);
        if (capacity->gpu_bytes > capacity->room_bytes)
            buffer_printf(out, ", out of its %s", bytes_text(capacity->gpu_bytes).text);
        buffer_printf(out, ", and %s exceeds that by %s.",
                      excess_bytes == capacity->excess_bytes ? "the data in use"
                                                             : "all the program's data",
                      bytes_text(excess_bytes).text);
    }
    add_room_takers(diagnosis, out);
}

void add_misfit(const struct diagnosis *diagnosis, struct buffer *out,
                const struct situation *situation) {
    if (situation->fit != FIT_TOO_LARGE)
        return;
    const uint64_t evicted = sum_of(diagnosis, FACT_EVICTION).bytes;
    add_sentence(out, "It does not fit the GPU%s",
                 situation->size_bytes > situation->capacity.room_bytes
                     ? ""
                     : " beside that kernel's other data");
    if (evicted > 0)
        buffer_printf(out, ", and %s of it was evicted", bytes_text(evicted).text);
    buffer_add(out, ".");
    add_capacity(diagnosis, out, diagnosis->setting.evicted_at_once);
}

void add_offsets(const struct diagnosis *diagnosis, struct finding *finding) {
    struct buffer *const out = &finding->evidence;
    if (finding->range_count == 0)
        return;
    const bool is_pool = looks_like_pool(diagnosis->index, finding->allocation);
    add_sentence(out,
                 is_pool ? "It looks like a pool, and this is only about" : "This is only about");
    const size_t shown = MIN(finding->range_count, OFFSETS_SHOWN);
    for (size_t i = 0; i < shown; i++)
        buffer_printf(out, "%s the %s at offset %s",
                      i == 0                          ? ""
                      : i + 1 == finding->range_count ? " and"
                                                      : ",",
                      bytes_text(finding->ranges[i].bytes).text,
                      bytes_text(finding->ranges[i].offset).text);
    if (shown < finding->range_count)
        buffer_printf(out, " and %zu more", finding->range_count - shown);
    buffer_add(out, ".");
}
