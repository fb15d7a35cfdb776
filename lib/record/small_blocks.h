/* Notices when kernels are passed many malloc blocks that are each too small to be tracked. */
#ifndef UM_RECORD_SMALL_BLOCKS_H
#define UM_RECORD_SMALL_BLOCKS_H

#include <stdbool.h>
#include <stdint.h>

/* Still smaller blocks are allocated too often to be worth reporting here. */
enum { UM_SMALL_BLOCK_MIN = 16 << 10 };

/* Safe inside the allocator. */
void um_small_blocks_add(uint64_t address, uint64_t bytes);

/* Whether to check the parameters of this thread's next launch; later launches are only sampled. */
bool um_small_blocks_want_launch(void);
void um_small_blocks_see_word(uint64_t word);

#endif
