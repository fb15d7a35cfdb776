/* One function for each direction takes a run of pages through a move. It changes the run, and says
 * what the move was for those pages. Classifying is the same on a copy of the run. */
#include "analyze/pages/moves.h"

#include "analyze/pages/gaps.h"

enum {
    WHEREABOUTS = PAGE_DEPARTED | PAGE_EVICTED | PAGE_STAGED | PAGE_PREFETCHED | PAGE_PULLED_BACK |
                  PAGE_INVALIDATED | PAGE_UNPLACED | PAGE_MAPPED,
};

static uint32_t bit_of(struct gpu_ordinal gpu) {
    return 1U << gpu.number % GPUS_COUNTED;
}

static enum flow marking(struct page_run *run, uint32_t marks, enum flow flow) {
    run->marks |= marks;
    return flow;
}

static enum flow hop_flow(const struct page_run *run) {
    return is_hopping(run) ? FLOW_HOP : FLOW_EARLY_HOP;
}

/* The driver evicts a ReadMostly page without a copy or a record, since the host has it too. So one
 * that comes again was evicted, unless a write had discarded it. */
static ALWAYS_INLINE enum flow arrive_again(struct page_run *run, uint32_t was,
                                            const struct move *move) {
    if (!move->is_read_mostly || !(move->sees_host_writes || was & PAGE_INVALIDATED))
        return FLOW_REPEAT;
    if (was & PAGE_INVALIDATED)
        return marking(run, PAGE_WAS_COPIED_AGAIN, FLOW_COPY_TO_GPU);
    return marking(run, PAGE_WAS_EVICTED,
                   is_on_demand(move->cause) ? FLOW_REFETCH : FLOW_REFETCH_BY_PREFETCH);
}

static ALWAYS_INLINE enum flow come_back(const struct block *block, struct page_run *run,
                                         uint32_t was, const struct move *move,
                                         struct flows *flows) {
    run->trips += move->is_counted;
    flows->trips = MAX(flows->trips, move->is_counted ? run->trips : 0);
    if (was & PAGE_PULLED_BACK)
        return FLOW_WASTE_RETURN;
    if (move->is_read_mostly)
        return marking(run, PAGE_WAS_COPIED_AGAIN, FLOW_COPY_TO_GPU);
    return marking(run, PAGE_WAS_FETCHED,
                   is_thrashing(block, run)  ? FLOW_THRASHED_RETURN
                   : run->trips >= TRIPS_MIN ? FLOW_RETURN
                                             : FLOW_EARLY_RETURN);
}

static ALWAYS_INLINE void count_hop(struct page_run *run, const struct move *move,
                                    struct flows *flows) {
    const bool is_demanded = move->cause == UM_CAUSE_FAULT;
    flows->is_common |= is_demanded && run->marks & PAGE_WAS_DEMANDED;
    run->marks = (run->marks & ~PAGE_WAS_DEMANDED) | (is_demanded ? PAGE_WAS_DEMANDED : 0);
    run->hops += move->is_counted;
    flows->hops = MAX(flows->hops, move->is_counted ? run->hops : 0);
}

static ALWAYS_INLINE enum flow arrive(const struct block *block, struct page_run *run, uint32_t was,
                                      const struct move *move, struct flows *flows) {
    const bool was_there = run->holders & bit_of(move->gpu);
    run->holders |= bit_of(move->gpu);
    if (move->cause == UM_CAUSE_USER_PREFETCH) {
        run->marks |= PAGE_PREFETCHED;
        if (was_there && !(was & PAGE_INVALIDATED) && move->is_read_mostly)
            return arrive_again(run, was, move);
        return was & PAGE_EVICTED ? FLOW_REFETCH_BY_PREFETCH : FLOW_PREFETCH_TO_GPU;
    }
    if (!is_on_demand(move->cause))
        return FLOW_NONE;
    if (was & PAGE_EVICTED)
        return FLOW_REFETCH;
    if (was & PAGE_STAGED) {
        count_hop(run, move, flows);
        return hop_flow(run);
    }
    if (was & PAGE_DEPARTED)
        return come_back(block, run, was, move, flows);
    return was_there ? arrive_again(run, was, move)
                     : marking(run, PAGE_HAS_ARRIVED | PAGE_WAS_FETCHED, FLOW_ARRIVAL);
}

/* An eviction leaves other GPUs their copies. The host's use may not. */
static ALWAYS_INLINE enum flow depart(const struct block *block, struct page_run *run, uint32_t was,
                                      const struct move *move) {
    const bool is_wasted = was & PAGE_PREFETCHED && move->kernels_ended < block->prefetched_at;
    run->holders &= move->cause == UM_CAUSE_EVICTION ? ~bit_of(move->gpu) : 0;
    if (move->cause == UM_CAUSE_EVICTION)
        return is_wasted ? marking(run, PAGE_EVICTED | PAGE_WAS_WASTED, FLOW_WASTE_EVICTED)
                         : marking(run, PAGE_EVICTED | PAGE_WAS_EVICTED, FLOW_EVICTION);
    if (!is_on_demand(move->cause))
        return move->cause == UM_CAUSE_USER_PREFETCH ? FLOW_PREFETCH_TO_HOST : FLOW_NONE;
    if (move->is_staged)
        return marking(run, PAGE_STAGED | PAGE_WAS_STAGED, hop_flow(run));
    run->marks |= PAGE_DEPARTED;
    if (is_wasted)
        return marking(run, PAGE_PULLED_BACK | PAGE_WAS_WASTED, FLOW_WASTE_PULLED_BACK);
    if (move->is_read_mostly && was & (PAGE_DEPARTED | PAGE_WAS_COPIED_AGAIN))
        return marking(run, PAGE_WAS_COPIED_AGAIN, FLOW_COPY_TO_HOST);
    if (was & PAGE_DEPARTED && !(was & PAGE_UNPLACED))
        return FLOW_REPEAT;
    return marking(run, PAGE_WAS_READ_BACK,
                   is_thrashing(block, run)  ? FLOW_THRASHED_DEPARTURE
                   : run->trips >= TRIPS_MIN ? FLOW_DEPARTURE
                                             : FLOW_EARLY_DEPARTURE);
}

static ALWAYS_INLINE enum flow hop(struct page_run *run, const struct move *move,
                                   struct flows *flows) {
    run->holders = (run->holders & ~bit_of(move->peer)) | bit_of(move->gpu);
    if (!is_on_demand(move->cause) && move->cause != UM_CAUSE_USER_PREFETCH)
        return FLOW_NONE;
    count_hop(run, move, flows);
    if (is_on_demand(move->cause))
        return hop_flow(run);
    return is_hopping(run) ? FLOW_DRAG : FLOW_EARLY_DRAG;
}

static ALWAYS_INLINE enum flow move_run(const struct block *block, struct page_run *run,
                                        const struct move *move, struct flows *flows) {
    const uint32_t was = run->marks;
    run->marks = (was & ~WHEREABOUTS) | PAGE_HAS_MOVED;
    return move->direction == TO_GPU    ? arrive(block, run, was, move, flows)
           : move->direction == TO_HOST ? depart(block, run, was, move)
                                        : hop(run, move, flows);
}

static void move_range(const struct page_table *table, const struct block *block,
                       struct page_run *run, struct address_range range, const struct move *move,
                       struct flows *flows) {
    const enum gap gap = gap_before(table, block, run, range, move, false);
    flows->gap = MAX(flows->gap, gap);
    flows_add(flows, move_run(block, run, move, flows), range.end - range.base);
}

static void flows_clear(struct flows *flows) {
    flows->present = flows->trips = flows->hops = 0;
    flows->gap = GAP_NONE;
    flows->is_common = false;
    flows->last_arrival = UINT64_MAX;
}

void pages_classify(struct page_table *table, uint64_t base, uint64_t end, const struct move *move,
                    struct flows *flows) {
    flows_clear(flows);
    for (uint64_t stop; base < end && end - base <= TRACKED_RECORD_MAX; base = stop) {
        stop = end_in_block(base, end);
        struct block *const block = block_at(table, base, true);
        const struct page_runs runs = block_runs(block, base, stop);
        for (const struct page_run *run = runs.first; run < runs.end; run++) {
            struct page_run copy = *run;
            flows->last_arrival = block->place == BLOCK_RESIDENT ? block->moved_at : 0;
            move_range(table, block, &copy, run_range(block, run, base, stop), move, flows);
        }
    }
}

static bool is_held(const struct block *block) {
    for (size_t i = 0; i < block->count; i++) {
        if (block->runs[i].holders)
            return true;
    }
    return false;
}

static void arrive_at(struct page_table *table, struct block *block, struct gpu_ordinal gpu,
                      uint64_t time) {
    block->moved_at = time;
    if (block->place != BLOCK_RESIDENT || block->gpu != gpu.number % GPUS_COUNTED)
        block_set_place(table, block, BLOCK_RESIDENT, gpu.number % GPUS_COUNTED);
}

static inline void update_place(struct page_table *table, struct block *block,
                                const struct move *move, uint64_t time) {
    /* Touches speak only of pages that have not moved, and now all have. */
    if (block->touches && block->count == 1)
        gaps_drop_touches(block);
    if (move->direction != TO_HOST) {
        arrive_at(table, block, move->gpu, time);
        return;
    }
    block->is_wanted_by_host = false;
    if (move->cause == UM_CAUSE_EVICTION) {
        block->moved_at = time;
        block_set_place(table, block, BLOCK_EVICTED, move->gpu.number % GPUS_COUNTED);
    } else if (!is_held(block)) {
        block_set_place(table, block, BLOCK_ELSEWHERE, 0);
    }
}

/* A kernel that has run since the block's last prefetch may have used what that brought. */
static void begin_prefetch(struct block *block, const struct move *move) {
    if (move->kernels_ended >= block->prefetched_at)
        block_change_marks(block, 0, DRIVER_BLOCK_SIZE, PAGE_PREFETCHED, 0);
    block->prefetched_at = move->time;
}

/* A page that comes from the host was made there, and so was any of its group that stays. If whole
 * groups move, none stays, and there is nothing to note. */
static inline void see_origin_of_pages(struct block *block, uint64_t base, uint64_t end,
                                       const struct move *move) {
    if (move->direction == TO_GPU && block->has_fresh_touch && (base | end) % GROUP_BYTES != 0)
        gaps_confirm_touches(block, base, end);
}

static inline void move_runs(const struct page_table *table, struct block *block, uint64_t base,
                             uint64_t end, const struct move *move, struct flows *flows) {
    struct page_run *const only = run_at(block, base);
    if (run_holds(only, end)) {
        struct page_run moved = *only;
        move_range(table, block, &moved, (struct address_range){base, end}, move, flows);
        block_replace(block, only, base, end, moved);
        return;
    }
    const struct page_runs runs = block_cut(block, base, end);
    for (struct page_run *run = runs.first; run < runs.end; run++)
        move_range(table, block, run, run_range(block, run, base, end), move, flows);
    block_join(block, runs);
}

void pages_move(struct page_table *table, uint64_t base, uint64_t end, const struct move *move,
                struct flows *flows) {
    flows_clear(flows);
    for (uint64_t stop; base < end && end - base <= TRACKED_RECORD_MAX; base = stop) {
        stop = end_in_block(base, end);
        struct block *const block = block_at(table, base, true);
        if (move->direction == TO_GPU && move->cause == UM_CAUSE_USER_PREFETCH)
            begin_prefetch(block, move);
        see_origin_of_pages(block, base, stop, move);
        move_runs(table, block, base, stop, move, flows);
        flows->last_arrival = block->place == BLOCK_RESIDENT ? block->moved_at : 0;
        update_place(table, block, move, move->time);
    }
}

bool pages_move_batch(struct page_table *table, const struct batch *batch, const struct move *move,
                      struct flows *flows) {
    const uint64_t base = batch->records[0]->migration.address, end = base + batch->bytes;
    struct block *const block = block_at(table, base, true);
    struct page_run *const run = run_at(block, base);
    if (!run_holds(run, end) || run->marks & PAGE_STAGED)
        return false;
    if (gap_before(table, block, run, (struct address_range){base, end}, move, true) != GAP_NONE)
        return false;
    flows_clear(flows);
    struct page_run moved = *run;
    flows_add(flows, move_run(block, &moved, move, flows), batch->bytes);
    see_origin_of_pages(block, base, end, move);
    block_replace(block, run, base, end, moved);
    flows->last_arrival = block->place == BLOCK_RESIDENT ? block->moved_at : 0;
    update_place(table, block, move, batch->records[batch->count - 1]->time);
    return true;
}

void pages_flag_thrashing(struct page_table *table, uint64_t base, uint64_t end) {
    for (; base < end && end - base <= TRACKED_RECORD_MAX; base = end_in_block(base, end)) {
        struct block *const block = block_at(table, base, true);
        block->is_thrashing = true;
        block_change_marks(block, base, end_in_block(base, end), 0, PAGE_WAS_FLAGGED);
    }
}

void pages_map_remotely(struct page_table *table, uint64_t base, uint64_t end) {
    for (; base < end && end - base <= TRACKED_RECORD_MAX; base = end_in_block(base, end))
        block_change_marks(block_at(table, base, true), base, end_in_block(base, end), 0,
                           PAGE_MAPPED);
}

void pages_invalidate_copies(struct page_table *table, uint64_t address) {
    struct block *const block = block_at(table, address, true);
    for (size_t i = 0; i < block->count; i++)
        block->runs[i].marks |= block->runs[i].holders ? PAGE_INVALIDATED : 0;
    block_join(block, all_runs(block));
}

static bool is_used(struct block *block, uint64_t base, uint64_t end) {
    const struct page_runs runs = block_runs(block, base, end);
    for (const struct page_run *run = runs.first; run < runs.end; run++) {
        if (is_run_used(block, run, run_range(block, run, base, end)))
            return true;
    }
    return false;
}

bool pages_touch_on_gpu(struct page_table *table, uint64_t base, uint64_t end,
                        struct gpu_ordinal gpu, uint64_t time) {
    struct block *const block = block_at(table, base, true);
    if (base >= end || is_used(block, base, end))
        return false;
    arrive_at(table, block, gpu, time);
    block_change_marks(block, base, end, 0, PAGE_WAS_FIRST_TOUCHED);
    return true;
}

void pages_disprove_touch(struct page_table *table, uint64_t base, uint64_t end) {
    struct block *const block = block_at(table, base, false);
    if (block && base < end && !is_used(block, base, end))
        block_change_marks(block, base, end, PAGE_WAS_FIRST_TOUCHED, 0);
}
