/* Finds the file that a module was loaded from, and its separate debug file. */
#ifndef UM_SYMBOLS_BINARY_H
#define UM_SYMBOLS_BINARY_H

#include "lib/format/events.h"

#include <libelf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct symbol_paths {
    const char *sysroot; /* may be NULL */
    const char *const *debug_folders;
    size_t debug_folder_count;
    const char *program; /* tried for any module that is not in its place; may be NULL */
};

struct module_identity {
    const char *path;
    const char *build_id; /* hex, or empty */
    uint64_t file_size;
    uint64_t file_time;
};

/* It has copies of the record's texts. */
struct module_identity module_identity_of(const struct um_module *record);
void module_identity_finish(struct module_identity *identity);

/* Text that is equal for modules from the same file. The caller frees it. */
char *module_key(const struct module_identity *identity);

/* In the terms of the module's file. A return address can already belong to the next line. */
static inline uint64_t frame_address(const struct um_frame *frame, uint64_t bias) {
    return frame->pc - bias - !frame->is_exact;
}

enum binary_state { BINARY_FOUND, BINARY_MISSING, BINARY_REBUILT };

/* Only files that match the identity are kept. Either may be NULL. */
struct binary {
    Elf *program;
    Elf *debug;
    enum binary_state state;
    bool is_c_library;
};

void binary_init(struct binary *binary, const struct module_identity *identity,
                 const struct symbol_paths *paths);
void binary_finish(struct binary *binary);

#endif
