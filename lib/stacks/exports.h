/* Finds what a loaded binary exports. Unlike dlsym, this sees libraries outside the global scope,
 * and does not wait for a thread that is running a library's constructors. */
#ifndef UM_STACKS_EXPORTS_H
#define UM_STACKS_EXPORTS_H

#include <link.h>
#include <stdint.h>

struct um_exports {
    uintptr_t bias;
    const ElfW(Sym) * symbols;
    const char *names;
    const uint32_t *gnu_hash, *old_hash;
};

/* Call these inside dl_iterate_phdr, which keeps the binary mapped. */
struct um_exports um_exports_of(const struct dl_phdr_info *binary);

/* NULL unless this binary defines it. */
void *um_exports_find(const struct um_exports *exports, const char *name);

#endif
