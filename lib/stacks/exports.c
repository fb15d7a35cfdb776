#include "lib/stacks/exports.h"

#include <stdbool.h>
#include <string.h>

static bool is_readable(const struct dl_phdr_info *binary, uintptr_t address) {
    for (size_t i = 0; i < binary->dlpi_phnum; i++) {
        const ElfW(Phdr) *const segment = &binary->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_R &&
            address - binary->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

/* The loader has usually added the bias to the address, but not where the dynamic section is
 * read-only. */
static const void *table_at(const struct dl_phdr_info *binary, uintptr_t address) {
    if (!is_readable(binary, address))
        address += binary->dlpi_addr;
    return is_readable(binary, address) ? (const void *)address : NULL;
}

struct um_exports um_exports_of(const struct dl_phdr_info *binary) {
    struct um_exports exports = {.bias = binary->dlpi_addr};
    const ElfW(Dyn) *entry = NULL;
    for (size_t i = 0; i < binary->dlpi_phnum; i++) {
        const uintptr_t start = binary->dlpi_addr + binary->dlpi_phdr[i].p_vaddr;
        if (binary->dlpi_phdr[i].p_type == PT_DYNAMIC && is_readable(binary, start))
            entry = (const ElfW(Dyn) *)start;
    }
    for (; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_SYMTAB)
            exports.symbols = table_at(binary, entry->d_un.d_ptr);
        else if (entry->d_tag == DT_STRTAB)
            exports.names = table_at(binary, entry->d_un.d_ptr);
        else if (entry->d_tag == DT_GNU_HASH)
            exports.gnu_hash = table_at(binary, entry->d_un.d_ptr);
        else if (entry->d_tag == DT_HASH)
            exports.old_hash = table_at(binary, entry->d_un.d_ptr);
    }
    return exports;
}

static bool defines(const struct um_exports *exports, uint32_t index, const char *name) {
    const ElfW(Sym) *const symbol = &exports->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && strcmp(exports->names + symbol->st_name, name) == 0;
}

static uint32_t search_gnu_hash(const struct um_exports *exports, const char *name) {
    const uint32_t *const header = exports->gnu_hash;
    const uint32_t bucket_count = header[0], first_symbol = header[1], filter_words = header[2];
    const uint32_t *const buckets = header + 4 + filter_words * (sizeof(ElfW(Addr)) / 4);
    const uint32_t *const hashes = buckets + bucket_count;
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = 33 * hash + (unsigned char)*letter;
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    for (; index != 0 && index >= first_symbol; index++) {
        if (defines(exports, index, name))
            return index;
        if (hashes[index - first_symbol] & 1) /* the last of its bucket */
            break;
    }
    return 0;
}

static uint32_t search_old_hash(const struct um_exports *exports, const char *name) {
    const uint32_t bucket_count = exports->old_hash[0];
    const uint32_t *const buckets = exports->old_hash + 2, *const next = buckets + bucket_count;
    uint32_t hash = 0;
    for (const char *letter = name; *letter; letter++) {
        hash = (hash << 4) + (unsigned char)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    while (index != 0 && !defines(exports, index, name))
        index = next[index];
    return index;
}

void *um_exports_find(const struct um_exports *exports, const char *name) {
    if (!exports->symbols || !exports->names || !(exports->gnu_hash || exports->old_hash))
        return NULL;
    const uint32_t index =
        exports->gnu_hash ? search_gnu_hash(exports, name) : search_old_hash(exports, name);
    return index ? (void *)(exports->bias + exports->symbols[index].st_value) : NULL;
}
