/* The intact blocks of a log or summary, found from their headers alone. */
#ifndef UM_INPUT_LOG_BLOCK_INDEX_H
#define UM_INPUT_LOG_BLOCK_INDEX_H

#include "analyze/base/failure.h"
#include "analyze/base/memory.h"
#include "lib/format/block.h"

struct block_entry {
    struct um_block_header header;
    uint64_t offset; /* of the stored bytes */
};

struct block_index {
    VECTOR(struct block_entry) blocks; /* in file order, without the end marker */
    uint64_t damaged_blocks;
    uint32_t version;
    bool has_end;
};

/* Fails, without naming the file, where the file header is cut, damaged or too new. */
bool block_index_init(struct block_index *index, int file, uint32_t newest_version,
                      struct failure *failure);
void block_index_finish(struct block_index *index);

/* The block's inflated bytes, which the caller frees; NULL where they are damaged. */
uint8_t *block_load(int file, const struct block_entry *block);

#endif
