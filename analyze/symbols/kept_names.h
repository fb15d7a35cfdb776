/* The names that a log holds for its own addresses, from its symbol and source records. */
#ifndef UM_SYMBOLS_KEPT_NAMES_H
#define UM_SYMBOLS_KEPT_NAMES_H

#include "analyze/base/interner.h"
#include "analyze/base/map.h"
#include "analyze/symbols/symbolizer.h"
#include "lib/format/events.h"

/* Zeroed is empty. `binary` is any number by which the caller knows a module. */
struct kept_names {
    struct interner texts;
    struct map binaries; /* -> a map from addresses to struct resolved_address */
    struct map digests;  /* binary << 32 | the path's text -> the digest's text */
};

void kept_names_finish(struct kept_names *names);

/* An address's records come outermost first. A second series for it replaces the first. */
void kept_names_add_symbol(struct kept_names *names, uint32_t binary,
                           const struct um_symbol *record);
void kept_names_add_source(struct kept_names *names, const struct um_source_file *record);

/* NULL where there is none. It lasts until the next record is added. */
const struct resolved_address *kept_names_find(const struct kept_names *names, uint32_t binary,
                                               uint64_t address);

/* NULL where there is none. Scripts have module 0. */
const char *kept_names_digest(const struct kept_names *names, uint32_t module, const char *path);

#endif
