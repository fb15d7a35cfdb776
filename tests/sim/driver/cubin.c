#include "tests/sim/driver/cubin.h"

#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { SMALL_PARAMETERS_MAX = 4096 };

static void put_words(FILE *out, const uint32_t *words, size_t count) {
    fwrite(words, sizeof *words, count, out);
}

static size_t offset_of(const size_t *sizes, size_t ordinal) {
    size_t end = 0;
    for (size_t i = 0;; end += sizes[i++]) {
        const size_t alignment = (sizes[i] | 8) & -(sizes[i] | 8);
        end = (end + alignment - 1) / alignment * alignment;
        if (i == ordinal)
            return end;
    }
}

static void put_info(FILE *out, const size_t *sizes, size_t count) {
    put_words(out, (uint32_t[]){0x00043704, 130}, 2); /* the version of CUDA */
    const uint32_t total = count ? (uint32_t)(offset_of(sizes, count - 1) + sizes[count - 1]) : 0;
    if (count > 0)
        put_words(out, (uint32_t[]){0x00080a04, 1, total << 16 | 0x210, total << 16 | 0x1903}, 4);
    for (size_t i = count; i-- > 0;) {
        const uint32_t place = (uint32_t)(offset_of(sizes, i) << 16 | i), size = (uint32_t)sizes[i];
        if (total > SMALL_PARAMETERS_MAX)
            put_words(out, (uint32_t[]){0x000c4504, 0, place, size}, 4);
        else
            put_words(out, (uint32_t[]){0x000c1704, 0, place, size << 18 | 0x1f000}, 4);
    }
    put_words(out, (uint32_t[]){0x00ff1b03}, 1); /* the limit on registers */
}

char *sim_cubin(const char *name, const size_t *sizes, size_t count, size_t *image_bytes) {
    enum { SECTIONS = 3 };
    char *image = NULL;
    FILE *const out = open_memstream(&image, image_bytes);
    if (!out)
        abort();
    Elf64_Ehdr header = {.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                         .e_type = ET_EXEC,
                         .e_machine = EM_CUDA,
                         .e_version = EV_CURRENT,
                         .e_ehsize = sizeof header,
                         .e_shentsize = sizeof(Elf64_Shdr),
                         .e_shnum = SECTIONS,
                         .e_shstrndx = 1};
    fwrite(&header, sizeof header, 1, out);
    put_info(out, sizes, count);
    const uint64_t names_at = (uint64_t)ftell(out);
    fprintf(out, "%c.shstrtab%c.nv.info.%s%c", 0, 0, name, 0);
    while (ftell(out) % 8 != 0)
        fputc(0, out);
    header.e_shoff = (uint64_t)ftell(out);
    const Elf64_Shdr sections[SECTIONS] = {
        {0},
        {1, SHT_STRTAB, .sh_offset = names_at, .sh_size = header.e_shoff - names_at},
        {sizeof ".shstrtab" + 1, SHT_LOPROC, .sh_offset = sizeof header,
         .sh_size = names_at - sizeof header}};
    fwrite(sections, sizeof sections, 1, out);
    if (fclose(out) != 0)
        abort();
    *(Elf64_Ehdr *)image = header;
    return image;
}
