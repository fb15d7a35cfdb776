#include "analyze/wording/sizes.h"

#include "analyze/base/units.h"

enum { OFFSETS_SHOWN = 3 };

static uint64_t peak_footprint(const struct narrator *narrator) {
    uint64_t peak = 0;
    for (size_t i = 0; i < narrator->run->processes.count; i++) {
        struct process_values values;
        profile_values(narrator->profile, TABLE_PROCESSES, narrator->run->processes.items[i],
                       &values);
        peak = MAX(peak, values.peak_managed_bytes);
    }
    return peak;
}

static void add_room_takers(const struct narrator *narrator, struct buffer *out) {
    const struct room *const room = &narrator->findings->platform->room;
    const uint64_t slack = room->gpu_bytes / 16;
    if (room->peaks.device_bytes > slack) {
        add_sentence(out, "%s of device memory (cudaMalloc) allocated",
                     bytes_text(room->peaks.device_site_bytes).text);
        add_place(narrator, out, &(struct code){.stack = room->device_site});
        buffer_add(out, " takes the room");
        if (room->peaks.device_bytes > room->peaks.device_site_bytes)
            buffer_printf(
                out, ", with %s from other lines",
                bytes_text(room->peaks.device_bytes - room->peaks.device_site_bytes).text);
        buffer_add(out, ".");
    }
    const uint64_t explained = room->peaks.room_bytes + room->peaks.device_bytes;
    if (room->peaks.room_bytes > 0 && explained + 2 * slack < room->gpu_bytes)
        add_sentence(out,
                     "This log does not show what takes another %s; it may be another rank, "
                     "another program or "
                     "the page cache.",
                     bytes_text(room->gpu_bytes - explained).text);
}

void add_capacity(const struct narrator *narrator, struct buffer *out, uint64_t excess_bytes) {
    const struct room *const room = &narrator->findings->platform->room;
    if (room->peaks.room_bytes == 0 || excess_bytes == 0) {
        const uint64_t peak = peak_footprint(narrator);
        if (peak > 0)
            add_sentence(out, "Managed memory peaked at %s in one process.", bytes_text(peak).text);
        if (room->gpu_bytes > 0)
            add_sentence(out, "The GPU has %s.", bytes_text(room->gpu_bytes).text);
    } else {
        add_sentence(out, "The GPU had room for %s of managed memory",
                     bytes_text(room->peaks.room_bytes).text);
        if (room->gpu_bytes > room->peaks.room_bytes)
            buffer_printf(out, ", out of its %s", bytes_text(room->gpu_bytes).text);
        buffer_printf(out, ", and %s exceeds that by %s.",
                      excess_bytes == room->peaks.excess_bytes ? "the data in use"
                                                               : "all the program's data",
                      bytes_text(excess_bytes).text);
    }
    add_room_takers(narrator, out);
}

void add_offsets(struct buffer *out, const struct portion *part) {
    const size_t shown = MIN(part->count, OFFSETS_SHOWN);
    for (size_t i = 0; i < shown; i++)
        buffer_printf(out, "%sthe %s at offset %s", separator_before(i, part->count),
                      bytes_text(part->ranges[i].bytes).text,
                      bytes_text(part->ranges[i].offset).text);
    if (shown < part->count)
        buffer_printf(out, " and %zu more", part->count - shown);
    if (part->count == 0)
        buffer_printf(out, "up to %s, at offsets that vary", bytes_text(part->bytes).text);
}

struct portion whole_part_of(const struct finding *finding) {
    const struct portion *const gpu = &finding->part;
    const struct portion *const host = &finding->host_part;
    if (!is_cold(finding->claim.situation.trouble) ||
        !(finding->claim.situation.pattern & FAULTS_TO_HOST))
        return *gpu;
    return gpu->count && host->count ? portions_join(gpu, host) : (struct portion){0};
}
