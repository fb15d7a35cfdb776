/* How many blocks each GPU holds and has evicted. This measures its room for managed memory,
 * whatever else takes the rest. */
#include "analyze/pages/block.h"

#include <stdlib.h>

void block_set_place(struct page_table *table, struct block *block, enum block_place place,
                     uint32_t ordinal) {
    struct occupancy *const from = &table->gpus[block->gpu];
    struct occupancy *const to = &table->gpus[ordinal % GPUS_COUNTED];
    from->resident -= block->place == BLOCK_RESIDENT;
    from->evicted -= block->place == BLOCK_EVICTED;
    to->resident += place == BLOCK_RESIDENT;
    to->evicted += place == BLOCK_EVICTED;
    to->refetched += block->place == BLOCK_EVICTED && place == BLOCK_RESIDENT && from == to;
    if (place == BLOCK_EVICTED)
        block_past(block)->refetched_before = to->refetched;
    block->place = (uint8_t)place;
    block->gpu = ordinal % GPUS_COUNTED;
}

struct crowding pages_crowding(struct page_table *table, uint64_t address,
                               const struct move *move) {
    const struct occupancy *const gpu = &table->gpus[move->ordinal % GPUS_COUNTED];
    const struct block *const block = block_at(table, address, false);
    const enum block_place place =
        block && block->gpu == move->ordinal % GPUS_COUNTED ? block->place : BLOCK_ELSEWHERE;
    if (move->cause == UM_CAUSE_EVICTION && place != BLOCK_EVICTED)
        return (struct crowding){(gpu->resident + (place != BLOCK_RESIDENT)) * DRIVER_BLOCK_SIZE,
                                 (gpu->evicted + 1) * DRIVER_BLOCK_SIZE,
                                 .moved_at = block ? block->moved_at : 0};
    if (move->direction != TO_GPU || place != BLOCK_EVICTED)
        return (struct crowding){0};
    /* What left for good is no excess: it is away, but not among those that have come back. */
    const uint64_t blocks = MIN(gpu->evicted - 1, gpu->refetched - block->past->refetched_before);
    return (struct crowding){.moved_at = block->moved_at,
                             .excess_bytes = MAX(blocks, 1) * DRIVER_BLOCK_SIZE};
}

/* An allocation of more than half a block has its last block to itself. */
void pages_vacate(struct page_table *table, uint64_t base, uint64_t end) {
    if (base % DRIVER_BLOCK_SIZE != 0 || end - base <= DRIVER_BLOCK_SIZE / 2)
        return;
    const struct blocks blocks = blocks_in(table, base, end);
    for (size_t i = 0; i < blocks.all.count; i++)
        block_set_place(table, blocks.all.items[i], BLOCK_ELSEWHERE, 0);
    free(blocks.all.items);
}
