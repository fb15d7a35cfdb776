/* Data that exceeds the GPU has two cures. The excess can stay on the host, where it crosses the
 * link at every use. Or the work can be done in tiles, where each byte crosses twice. This file
 * estimates how often the excess would be used, to choose between them and to avoid advice that
 * would be slower than the evictions are. */
#include "analyze/pages/room.h"

/* A refetch crosses the link twice, and its faults take about as long again as one crossing. */
enum { CROSSINGS_IN_REFETCH = 3, CROSSINGS_IN_TILES = 2 };

/* For logs that do not show which arrays each kernel was passed. Any kernel that ran without
 * faults may use the data that would stay on the host. And where kernels evict data that they
 * need, each of them may use all of it. */
static bool seems_little_used(const struct room *room, const struct refetching *refetching) {
    const uint64_t uses = MAX(refetching->kernels / MAX(refetching->faulting_kernels, 1), 1);
    return room->kept_bytes <=
               2 * room->peaks.room_bytes / (refetching->faulting_kernels ? uses : 1) &&
           (!refetching->is_contended || room->kept_bytes / CROSSINGS_IN_REFETCH <=
                                             refetching->bytes / MAX(refetching->kernels, 1));
}

/* Whether the excess is used less than twice for each time that it is fetched, which makes leaving
 * it on the host cheaper than tiles. The log shows uses only by launch. As a sign that one launch
 * does not reread it, moving the data must take a third of the kernel's time. */
static bool is_streamed(const struct refetching *refetching) {
    return refetching->kept_used_bytes > 0 && !refetching->is_contended &&
           refetching->kept_used_bytes < CROSSINGS_IN_TILES * refetching->bytes &&
           refetching->moving_ns >= refetching->kernel_ns / 3;
}

/* What is left on the host crosses the link at each use. One launch can use it many times, so a
 * large excess is risked only where it is streamed, or kernels already read as much in place. */
static bool is_cheap_to_keep(const struct room *room, const struct refetching *refetching) {
    const uint64_t room_bytes = room->peaks.room_bytes;
    const bool crosses_less =
        room->knows_passes &&
        refetching->kept_crossing_bytes <
            refetching->in_place_bytes + CROSSINGS_IN_REFETCH * refetching->bytes;
    if (room->is_excess_used_in_place)
        return crosses_less;
    if (room->peaks.excess_bytes > room_bytes / 4)
        return room->is_streamed;
    return refetching->bytes >= room_bytes &&
           (room->knows_passes && !refetching->is_used_in_parts
                ? crosses_less
                : room->is_streamed || seems_little_used(room, refetching));
}

uint64_t room_bytes_to_keep(const struct room *room) {
    const uint64_t excess = room->peaks.excess_bytes;
    return excess ? excess + MAX(excess / 8 / DRIVER_BLOCK_SIZE, 1) * DRIVER_BLOCK_SIZE : 0;
}

void room_weigh(struct room *room, const struct refetching *refetching) {
    struct room_values *const peaks = &room->peaks;
    /* Each block of a small allocation counts in full. */
    if (room->gpu_bytes > 0)
        peaks->room_bytes = MIN(peaks->room_bytes, room->gpu_bytes);
    room->has_unseen_reuse = refetching->kernels > refetching->faulting_kernels;
    room->is_excess_used_in_place = refetching->in_place_bytes > 0;
    const uint64_t excess = peaks->excess_bytes;
    if (excess == 0)
        return;
    room->knows_passes = refetching->kept_crossing_bytes > 0;
    room->is_streamed = is_streamed(refetching);
    room->is_cheap_to_keep = is_cheap_to_keep(room, refetching);
    room->device_bytes_to_free = MIN(excess, peaks->device_site_bytes);
    room->is_device_memory_to_blame =
        peaks->device_site_bytes >= excess && peaks->device_bytes >= peaks->room_bytes / 4;
    room->would_freeing_help = room->device_bytes_to_free >= MAX(excess / 4, 1);
}

/* On a coherent machine the GPU reads what was evicted in place, without a record, and a prefetch
 * would only evict something else. */
bool would_prefetch_harm(const struct room *room, pattern fit, bool is_coherent) {
    const bool reads_in_place = is_coherent && fit & GPU_IS_FULL && room->has_unseen_reuse;
    return fit & (FIT_CONTENDED | MOSTLY_STAYS) || (fit & MISFITS && fit & IS_REFETCHED) ||
           (fit & GPU_IS_FULL && room->is_excess_used_in_place) ||
           (fit & MISFITS && reads_in_place);
}

/* A full GPU drops a freed array at no cost, but must copy out one that is kept. So keeping it can
 * overfill a GPU that has evicted nothing so far. The log does not show which temporaries were
 * alive at the peak, so all count on top of it. */
enum spare_room room_for_temporary(const struct room *room, uint64_t bytes) {
    const struct room_values *const peaks = &room->peaks;
    if (peaks->excess_bytes > 0)
        return bytes >= MAX(peaks->excess_bytes / 2, DRIVER_BLOCK_SIZE) &&
                       !room->is_cheap_to_keep && !room->would_freeing_help
                   ? ROOM_LACKING
                   : ROOM_DOUBTFUL;
    if (room->gpu_bytes == 0 || peaks->allocated_bytes + peaks->temporary_bytes <= room->gpu_bytes)
        return ROOM_FOR_EACH;
    if (peaks->allocated_bytes <= room->gpu_bytes)
        return ROOM_FOR_A_POOL;
    const bool do_others_fill_it =
        bytes <= peaks->held_bytes / 2 && peaks->held_bytes + bytes > room->gpu_bytes;
    return do_others_fill_it && peaks->evicted_bytes == 0 ? ROOM_LACKING : ROOM_DOUBTFUL;
}

pattern room_fit(const struct room *room, uint64_t bytes) {
    const uint64_t limit = room->peaks.room_bytes ? room->peaks.room_bytes : room->gpu_bytes;
    return pattern_if(limit > 0 && bytes > limit, FIT_TOO_LARGE);
}
