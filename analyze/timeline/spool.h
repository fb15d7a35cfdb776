/* Observations kept for later, a few bytes each. */
#ifndef UM_TIMELINE_SPOOL_H
#define UM_TIMELINE_SPOOL_H

#include "analyze/base/buffer.h"
#include "analyze/base/shelf.h"
#include "analyze/model/observer.h"
#include "lib/format/varint.h"

enum { SPOOL_KINDS = SEEN_INSTANCE + 1, SPOOL_FIELDS = 22 };

/* Zeroed is empty. */
struct spool {
    struct shelf shelf;
    struct buffer open_chunk;
    uint64_t previous[SPOOL_KINDS][SPOOL_FIELDS];
};

/* Set `spool` and zero the rest. */
struct spool_reader {
    const struct spool *spool;
    size_t next_chunk;
    char *loaded;
    struct um_cursor cursor;
    uint64_t previous[SPOOL_KINDS][SPOOL_FIELDS];
};

/* Stacks, ranks and counts are not kept. */
void spool_add(struct spool *spool, const struct observation *seen);
void spool_finish(struct spool *spool);

bool spool_read(struct spool_reader *reader, struct observation *seen);
void spool_reader_finish(struct spool_reader *reader);

#endif
