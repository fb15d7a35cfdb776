/* Sorted address ranges. libdw's own look-ups scan, which is a hundred times slower. */
#ifndef UM_SYMBOLS_ADDRESS_INDEX_H
#define UM_SYMBOLS_ADDRESS_INDEX_H

#include "analyze/base/memory.h"

#include <stdint.h>

struct address_range {
    uint64_t start;
    uint64_t end;
    const char *name; /* of a symbol */
    uint64_t offset;  /* of a DWARF entry */
};

struct address_index {
    VECTOR(struct address_range) ranges;
};

/* Ranges at address 0 are what linkers leave of discarded code, and are ignored. */
void address_index_add(struct address_index *index, struct address_range range);
void address_index_sort(struct address_index *index);
const struct address_range *address_index_find(const struct address_index *index, uint64_t address);

#endif
