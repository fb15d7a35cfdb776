#include "analyze/symbols/symbolizer.h"

#include "analyze/base/interner.h"
#include "analyze/base/map.h"
#include "analyze/symbols/demangle.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

struct module {
    struct binary binary;
    struct debug_info *info;
    struct map addresses;
};

struct symbolizer {
    pthread_mutex_t lock;
    struct symbol_paths paths;
    struct interner identities;
    VECTOR(struct module) modules;
    struct interner names;
};

struct symbolizer *symbolizer_create(const struct symbol_paths *paths) {
    struct symbolizer *const symbolizer = allocate(1, sizeof *symbolizer);
    pthread_mutex_init(&symbolizer->lock, NULL);
    symbolizer->paths = *paths;
    return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer) {
    if (!symbolizer)
        return;
    for (size_t i = 0; i < symbolizer->modules.count; i++) {
        struct module *const module = &symbolizer->modules.items[i];
        map_finish_with(&module->addresses, free);
        debug_info_destroy(module->info);
        binary_finish(&module->binary);
    }
    free(symbolizer->modules.items);
    interner_finish(&symbolizer->identities);
    interner_finish(&symbolizer->names);
    pthread_mutex_destroy(&symbolizer->lock);
    free(symbolizer);
}

static struct module *find_module(struct symbolizer *symbolizer,
                                  const struct module_identity *identity) {
    char *const key = module_key(identity);
    const uint32_t index = interner_add(&symbolizer->identities, key) - 1;
    free(key);
    if (index == symbolizer->modules.count) {
        struct module module = {0};
        binary_init(&module.binary, identity, &symbolizer->paths);
        module.info = debug_info_create(&module.binary);
        VECTOR_PUSH(&symbolizer->modules, module);
    }
    return &symbolizer->modules.items[index];
}

static struct resolved_address *resolve(struct symbolizer *symbolizer, const struct module *module,
                                        uint64_t address) {
    struct source_frame frames[INLINE_DEPTH_MAX];
    const size_t count = debug_info_lookup(module->info, address, frames);
    struct resolved_address *const result = allocate(1, sizeof *result + count * sizeof *frames);
    result->state = module->binary.state;
    result->count = count;
    for (size_t i = 0; i < count; i++) {
        result->frames[i] = frames[i];
        if (frames[i].function) {
            char *const name = demangle(frames[i].function);
            result->frames[i].function =
                interner_key(&symbolizer->names, interner_add(&symbolizer->names, name));
            free(name);
        }
    }
    return result;
}

const struct resolved_address *symbolizer_resolve(struct symbolizer *symbolizer,
                                                  const struct module_identity *identity,
                                                  uint64_t address) {
    pthread_mutex_lock(&symbolizer->lock);
    struct module *const module = find_module(symbolizer, identity);
    struct resolved_address *result = map_get(&module->addresses, address).pointer;
    if (!result) {
        result = resolve(symbolizer, module, address);
        map_put_pointer(&module->addresses, address, result);
    }
    pthread_mutex_unlock(&symbolizer->lock);
    return result;
}

/* 2 with a line, 1 with only a function, and 0 with neither. */
static int detail_of(const struct resolved_address *resolved) {
    return resolved->frames[resolved->count - 1].line ? 2 : resolved->frames[0].function != NULL;
}

const struct resolved_address *symbolizer_improve(struct symbolizer *symbolizer,
                                                  const struct module_identity *identity,
                                                  uint64_t address,
                                                  const struct resolved_address *kept) {
    const bool has_other_files = symbolizer->paths.sysroot || symbolizer->paths.debug_folder_count;
    if (kept && (!has_other_files || kept->frames[kept->count - 1].line))
        return kept;
    const struct resolved_address *const found = symbolizer_resolve(symbolizer, identity, address);
    return !kept || detail_of(found) > detail_of(kept) ? found : kept;
}
