#include "analyze/symbols/kept_names.h"

#include <stdlib.h>

static void addresses_destroy(void *addresses) {
    map_finish_with(addresses, free);
    free(addresses);
}

void kept_names_finish(struct kept_names *names) {
    interner_finish(&names->texts);
    map_finish_with(&names->binaries, addresses_destroy);
    map_finish(&names->digests);
}

static uint32_t text_id(struct kept_names *names, struct um_text text) {
    if (text.length == 0)
        return 0;
    char *const string = copy_text(text.data, text.length);
    const uint32_t id = interner_add(&names->texts, string);
    free(string);
    return id;
}

static const char *kept_text(struct kept_names *names, struct um_text text) {
    return interner_key(&names->texts, text_id(names, text));
}

void kept_names_add_symbol(struct kept_names *names, uint32_t binary,
                           const struct um_symbol *record) {
    struct map *const addresses = map_ensure(&names->binaries, binary, sizeof *addresses);
    struct resolved_address *resolved = map_get(addresses, record->address).pointer;
    if (record->depth > (resolved ? resolved->count : 0) || record->depth >= INLINE_DEPTH_MAX)
        return;
    const size_t count = record->depth + 1;
    resolved = reallocate(resolved, 1, sizeof *resolved + count * sizeof *resolved->frames);
    resolved->state = BINARY_FOUND;
    resolved->count = count;
    resolved->frames[record->depth] =
        (struct source_frame){kept_text(names, record->function), kept_text(names, record->file),
                              record->line, kept_text(names, record->folder)};
    map_put_pointer(addresses, record->address, resolved);
}

void kept_names_add_source(struct kept_names *names, const struct um_source_file *record) {
    const uint32_t path = text_id(names, record->path);
    const uint32_t digest = text_id(names, record->sha256);
    if (path && digest)
        map_put_number(&names->digests, (uint64_t)record->module << 32 | path, digest);
}

const struct resolved_address *kept_names_find(const struct kept_names *names, uint32_t binary,
                                               uint64_t address) {
    const struct map *const addresses = map_get(&names->binaries, binary).pointer;
    return addresses ? map_get(addresses, address).pointer : NULL;
}

const char *kept_names_digest(const struct kept_names *names, uint32_t module, const char *path) {
    const uint64_t key = (uint64_t)module << 32 | interner_find(&names->texts, path);
    return interner_key(&names->texts, (uint32_t)map_get(&names->digests, key).number);
}
