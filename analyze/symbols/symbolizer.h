/* Turns module offsets into source frames. Threads share one, so each binary is read once. */
#ifndef UM_SYMBOLS_SYMBOLIZER_H
#define UM_SYMBOLS_SYMBOLIZER_H

#include "analyze/symbols/debug_info.h"

struct symbolizer;

struct resolved_address {
    enum binary_state state;
    size_t count;
    struct source_frame frames[]; /* outermost first, demangled */
};

struct symbolizer *symbolizer_create(const struct symbol_paths *paths);
void symbolizer_destroy(struct symbolizer *symbolizer);

/* `address` is in the file's own terms. The result lasts as long as the symbolizer. */
const struct resolved_address *symbolizer_resolve(struct symbolizer *symbolizer,
                                                  const struct module_identity *identity,
                                                  uint64_t address);

/* What a log has `kept`, unless that is NULL or the folders that the user gave know more. */
const struct resolved_address *symbolizer_improve(struct symbolizer *symbolizer,
                                                  const struct module_identity *identity,
                                                  uint64_t address,
                                                  const struct resolved_address *kept);

#endif
