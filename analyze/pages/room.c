#include "analyze/pages/room.h"

/* What is left on the host crosses the link at each use, and a kernel without faults may be one.
 * That pays where the whole room now crosses it twice in each round. */
static bool is_cheap_to_keep(const struct room *room, const struct refetching *refetching) {
    const uint64_t uses = MAX(refetching->kernels / MAX(refetching->faulting_kernels, 1), 1);
    const uint64_t room_bytes = room->peaks.room_bytes;
    /* Where kernels evict what they need, each of them may well use all that is left. */
    return refetching->bytes >= room_bytes && room->peaks.excess_bytes <= room_bytes / 4 &&
           room->kept_bytes <= 2 * room_bytes / (refetching->faulting_kernels ? uses : 1) &&
           (!refetching->is_contended ||
            room->kept_bytes / 3 <= refetching->bytes / MAX(refetching->kernels, 1));
}

void room_weigh(struct room *room, const struct refetching *refetching) {
    struct room_values *const peaks = &room->peaks;
    /* Each block of a small allocation counts in full. */
    if (room->gpu_bytes > 0)
        peaks->room_bytes = MIN(peaks->room_bytes, room->gpu_bytes);
    room->has_unseen_reuse = refetching->kernels > refetching->faulting_kernels;
    const uint64_t excess = peaks->excess_bytes;
    if (excess == 0)
        return;
    room->kept_bytes = excess + MAX(excess / 8 / DRIVER_BLOCK_SIZE, 1) * DRIVER_BLOCK_SIZE;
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
    return fit & FIT_CONTENDED || (fit & MISFITS && reads_in_place);
}

pattern room_fit(const struct room *room, uint64_t bytes) {
    const uint64_t limit = room->peaks.room_bytes ? room->peaks.room_bytes : room->gpu_bytes;
    return pattern_if(limit > 0 && bytes > limit, FIT_TOO_LARGE);
}
