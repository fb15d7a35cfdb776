/* Finds the file that a module was loaded from, and its separate debug file. */
#ifndef UM_SYMBOLS_BINARY_H
#define UM_SYMBOLS_BINARY_H

#include <libelf.h>
#include <stddef.h>
#include <stdint.h>

struct symbol_paths {
    const char *sysroot; /* may be NULL */
    const char *const *debug_folders;
    size_t debug_folder_count;
};

struct module_identity {
    const char *path;
    const char *build_id; /* hex, or empty */
    uint64_t file_size;
    uint64_t file_time;
};

enum binary_state { BINARY_FOUND, BINARY_MISSING, BINARY_REBUILT };

/* Only files that match the identity are kept. Either may be NULL. */
struct binary {
    Elf *program;
    Elf *debug;
    enum binary_state state;
};

void binary_init(struct binary *binary, const struct module_identity *identity,
                 const struct symbol_paths *paths);
void binary_finish(struct binary *binary);

#endif
