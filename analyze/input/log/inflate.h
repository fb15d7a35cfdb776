#ifndef UM_INPUT_LOG_INFLATE_H
#define UM_INPUT_LOG_INFLATE_H

#include "lib/format/block.h"

/* As um_block_inflate, but through libdeflate where the system has it, which is over twice as
 * fast. */
bool inflate_block(const struct um_block_header *header, const uint8_t *stored, uint8_t *raw);

#endif
