/* A GPU's room is measured, as the blocks that it holds when it has to evict one, so it allows for
 * the CUDA context and for other processes. The excess is what is evicted at one time and needed
 * again later.
 *
 * The driver evicts the block that arrived first, whether or not the running kernel needs it. So
 * the age of what a kernel evicts, or fetches back, shows whether all of that kernel's data fits.
 */
#include "analyze/pages/capacity.h"

void capacity_finish(struct capacity *capacity) {
    map_finish(&capacity->kernels);
}

/* `moved_at` is when the block last arrived, or was evicted. */
static pattern misfit_of(const struct fetching_kernel *kernel, bool is_eviction,
                         uint64_t moved_at) {
    const bool is_this_kernels = kernel->start > 0 && moved_at >= kernel->start;
    const bool is_needed = is_eviction ? kernel->has_fetched_owner : is_this_kernels;
    if (is_eviction && is_this_kernels)
        return FIT_TOO_LARGE;
    if (is_needed && kernel->has_fetched_several)
        return FIT_CONTENDED;
    return is_needed || (is_eviction && moved_at > kernel->previous_start) ? FIT_DOUBTFUL : 0;
}

static void raise_to(uint64_t *peak, uint64_t blocks) {
    *peak = MAX(*peak, blocks * DRIVER_BLOCK_SIZE);
}

void capacity_see(struct capacity *capacity, struct page_table *table, uint64_t address,
                  const struct move *move, const struct fetching_kernel *kernel, uint64_t step) {
    const struct occupancy *const gpu = &table->gpus[move->gpu.number % GPUS_COUNTED];
    const struct block *const block = block_at(table, address, false);
    const enum block_place place =
        block && block->gpu == move->gpu.number % GPUS_COUNTED ? block->place : BLOCK_ELSEWHERE;
    const bool is_eviction = move->cause == UM_CAUSE_EVICTION;
    if (is_eviction && place != BLOCK_EVICTED) {
        if (!capacity->has_unseen_blocks)
            raise_to(&capacity->room.room_bytes, gpu->resident + (place != BLOCK_RESIDENT));
        raise_to(&capacity->room.evicted_bytes, gpu->evicted + 1);
        capacity->last_crowded_step = step + 1;
        if (capacity->first_eviction_step == 0)
            capacity->first_eviction_step = step + 1;
    } else if (move->direction == TO_GPU && place == BLOCK_EVICTED) {
        /* The excess counts only blocks that come back. So it is the smaller of those that were
         * away, and those that have returned since this one left. */
        const uint64_t blocks = MIN(MAX(gpu->evicted - 1, block->evicted_before),
                                    (uint32_t)(gpu->refetched - block->refetched_before));
        raise_to(&capacity->room.excess_bytes, MAX(blocks, 1));
    } else {
        return;
    }
    if (!kernel)
        return;
    const uint64_t moved_at = block ? block->moved_at : 0;
    const pattern seen = map_get(&capacity->kernels, kernel->key).number |
                         (is_eviction ? GPU_IS_FULL : 0) |
                         (moved_at ? misfit_of(kernel, is_eviction, moved_at) : 0);
    if (seen)
        map_put_number(&capacity->kernels, kernel->key, seen);
}

/* On a coherent machine, evicted data that is needed again may never come back. */
void capacity_see_use_in_place(struct capacity *capacity, uint64_t *before, uint64_t now,
                               uint64_t step) {
    capacity->excess_in_place += now - *before;
    *before = now;
    if (now == 0)
        return;
    capacity->last_crowded_step = step + 1;
    raise_to(
        &capacity->room.excess_bytes,
        (MIN(capacity->excess_in_place, capacity->room.evicted_bytes) + DRIVER_BLOCK_SIZE / 2) /
            DRIVER_BLOCK_SIZE);
}

pattern capacity_of_kernel(const struct capacity *capacity, const struct code *code) {
    const pattern seen = map_get(&capacity->kernels, kernel_key(code)).number;
    /* With no excess, nothing shows whether the kernel had used what it evicted for good. */
    const bool is_unclear = seen & GPU_IS_FULL && capacity->room.excess_bytes == 0;
    return seen & FIT_TOO_LARGE ? FIT_TOO_LARGE
                                : (seen & MISFITS) | (is_unclear ? FIT_DOUBTFUL : 0);
}

/* Whether prefetching one of a kernel's arrays could evict another that the kernel needs. It
 * cannot if they fit with room to spare. It also does no harm if little of them stays on the GPU
 * anyway, or if each launch fetches only a part, and either the evictions show no conflict or that
 * part fits with ease. */
static bool endangers_company(const struct capacity *capacity,
                              const struct fit_evidence *evidence) {
    const uint64_t room = capacity->room.room_bytes, passed = evidence->kernel_bytes;
    if (!evidence->has_company || passed < room - room / 4)
        return false;
    /* A kernel can have used no more than the GPU held and evicted, whatever it was passed. */
    if (capacity->room.excess_bytes == 0)
        return passed > room && MIN(passed, room + capacity->room.evicted_bytes) <= room + room / 4;
    const bool little_stays = evidence->hardly_stays && !(evidence->of_kernels & FIT_CONTENDED) &&
                              (evidence->bytes > passed / 2 || passed > room + room / 4);
    const bool parts_fit =
        evidence->is_fetched_in_parts &&
        (!evidence->of_kernels || (evidence->bytes > room && evidence->launch_bytes <= room / 2));
    return passed <= room || !(little_stays || parts_fit);
}

/* If all that a kernel was passed fits the GPU, its data fits. If not, the kernel may still use
 * only a part, so the evictions decide how serious it is. */
static pattern misfits_of_kernels(const struct capacity *capacity,
                                  const struct fit_evidence *evidence) {
    if (evidence->kernel_bytes == 0 || capacity->room.room_bytes == 0)
        return evidence->of_kernels;
    if (endangers_company(capacity, evidence))
        return FIT_CONTENDED;
    return evidence->kernel_bytes > capacity->room.room_bytes
               ? (evidence->of_kernels & FIT_TOO_LARGE) | FIT_DOUBTFUL
               : 0;
}

pattern capacity_fit(const struct capacity *capacity, const struct fit_evidence *evidence) {
    const uint64_t gpu_bytes = capacity->gpu_bytes ? capacity->gpu_bytes : UINT64_MAX;
    const uint64_t room = capacity->room.room_bytes;
    /* Evictions that ended early in these pages' use, as at start-up, say nothing about them. */
    const bool is_full = evidence->were_evicted || (room > 0 && evidence->kernel_bytes > room) ||
                         capacity->last_crowded_step > evidence->middle_step;
    pattern misfits = is_full ? misfits_of_kernels(capacity, evidence) : 0;
    if (evidence->bytes > (is_full && room ? MIN(room, gpu_bytes) : gpu_bytes))
        misfits |= FIT_TOO_LARGE;
    if (evidence->were_evicted && room == 0)
        misfits |= FIT_DOUBTFUL;
    return (is_full ? GPU_IS_FULL : 0) | (misfits & -misfits);
}
