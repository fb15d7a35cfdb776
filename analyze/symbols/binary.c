#include "analyze/symbols/binary.h"

#include "analyze/base/buffer.h"
#include "analyze/base/memory.h"
#include "analyze/base/strings.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct module_identity module_identity_of(const struct um_module *record) {
    return (struct module_identity){copy_text(record->path.data, record->path.length),
                                    copy_text(record->build_id.data, record->build_id.length),
                                    record->file_size, record->file_time};
}

void module_identity_finish(struct module_identity *identity) {
    free((char *)identity->path);
    free((char *)identity->build_id);
}

char *module_key(const struct module_identity *identity) {
    struct buffer key = {0};
    buffer_printf(&key, "%s %s", identity->build_id, identity->path);
    if (!*identity->build_id)
        buffer_printf(&key, " %" PRIu64 " %" PRIu64, identity->file_size, identity->file_time);
    return buffer_release(&key);
}

static bool matches(Elf *elf, const struct stat *status, const struct module_identity *identity) {
    const void *id = NULL;
    const ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
    if (!*identity->build_id)
        return size <= 0 && (uint64_t)status->st_size == identity->file_size &&
               (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec ==
                   identity->file_time;
    struct buffer hex = {0};
    for (ssize_t i = 0; i < size; i++)
        buffer_printf(&hex, "%02x", ((const unsigned char *)id)[i]);
    const bool is_same = strcmp(buffer_string(&hex), identity->build_id) == 0;
    buffer_finish(&hex);
    return is_same;
}

static bool has_dwarf(Elf *elf) {
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
            has_suffix(or_empty(elf_strptr(elf, names, header.sh_name)), "debug_info"))
            return true;
    }
    return false;
}

/* Keeps the file at `path` if it matches and adds to what has been found. Empties `path`. */
static void consider(struct binary *binary, const struct module_identity *identity,
                     struct buffer *path) {
    struct stat status;
    const bool is_wanted = !has_dwarf(binary->program) && !binary->debug &&
                           stat(buffer_string(path), &status) == 0 && S_ISREG(status.st_mode);
    const int file = is_wanted ? open(buffer_string(path), O_RDONLY | O_CLOEXEC) : -1;
    buffer_truncate(path, 0);
    if (file < 0)
        return;
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    if (elf && elf_cntl(elf, ELF_C_FDREAD) == 0 && elf_kind(elf) == ELF_K_ELF) {
        Elf **const place = !binary->program ? &binary->program : &binary->debug;
        if (!matches(elf, &status, identity)) {
            binary->state = BINARY_REBUILT;
        } else if (!binary->program || has_dwarf(elf)) {
            *place = elf;
            elf = NULL;
        }
    }
    elf_end(elf);
    close(file);
}

static void search_folder(struct binary *binary, const struct module_identity *identity,
                          const char *root, const char *folder) {
    struct buffer path = {0};
    if (strlen(identity->build_id) > 2) {
        buffer_printf(&path, "%s%s/.build-id/%.2s/%s.debug", root, folder, identity->build_id,
                      identity->build_id + 2);
        consider(binary, identity, &path);
    }
    GElf_Word crc;
    const char *const link =
        binary->program ? dwelf_elf_gnu_debuglink(binary->program, &crc) : NULL;
    const char *const names[][2] = {{or_empty(link), ""},
                                    {file_name_of(identity->path), ".debug"},
                                    {file_name_of(identity->path), ""},
                                    {identity->path, ".debug"}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        buffer_printf(&path, "%s%s/%s%s", root, folder, names[i][0], names[i][1]);
        consider(binary, identity, &path);
    }
    buffer_finish(&path);
}

static void search_root(struct binary *binary, const struct module_identity *identity,
                        const char *root) {
    struct buffer path = {0};
    buffer_printf(&path, "%s%s", root, identity->path);
    consider(binary, identity, &path);
    buffer_append(&path, identity->path, (size_t)(file_name_of(identity->path) - identity->path));
    search_folder(binary, identity, root, buffer_string(&path));
    buffer_add(&path, ".debug");
    search_folder(binary, identity, root, buffer_string(&path));
    search_folder(binary, identity, root, "/usr/lib/debug");
    buffer_finish(&path);
}

void binary_init(struct binary *binary, const struct module_identity *identity,
                 const struct symbol_paths *paths) {
    *binary = (struct binary){.state = BINARY_MISSING,
                              .is_c_library = has_prefix(file_name_of(identity->path), "libc.so")};
    elf_version(EV_CURRENT);
    if (paths->sysroot)
        search_root(binary, identity, paths->sysroot);
    search_root(binary, identity, "");
    if (!binary->program && paths->program) {
        struct buffer path = {0};
        buffer_add(&path, paths->program);
        consider(binary, identity, &path);
        buffer_finish(&path);
    }
    for (size_t i = 0; i < paths->debug_folder_count; i++)
        search_folder(binary, identity, "", paths->debug_folders[i]);
    if (binary->program)
        binary->state = BINARY_FOUND;
}

void binary_finish(struct binary *binary) {
    elf_end(binary->program);
    elf_end(binary->debug);
    *binary = (struct binary){0};
}
