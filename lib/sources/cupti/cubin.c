/* A cubin is an ELF file with a section .nv.info.NAME for each function. That is a list of entries:
 * a format byte, an attribute byte and 16 bits, which in one format give the length of a payload.
 * NVIDIA does not document this, and a size that is too large would make us read past a parameter.
 * So a kernel counts as understood only if its parameters are all there, follow one another, and
 * end at the total that the section gives. */
#include "lib/sources/cupti/cubin.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

#define INFO_PREFIX ".nv.info."

enum { FORMAT_FIRST = 1, FORMAT_WITH_PAYLOAD = 4 };
enum {
    ATTRIBUTE_BANK = 0x0a, /* the parameters' bank; absent if a kernel has none */
    ATTRIBUTE_PARAMETER = 0x17,
    ATTRIBUTE_TOTAL = 0x19,
    ATTRIBUTE_LARGE_PARAMETER = 0x45,
};
enum { SIZE_SHIFT = 18, PARAMETERS_MAX = 8192 };

struct entry {
    uint8_t format, attribute;
    uint16_t value;
};

struct parameter_entry {
    uint32_t index;
    uint16_t ordinal, offset;
    uint32_t size_and_flags;
};

struct bytes {
    const unsigned char *data;
    size_t size;
};

static bool cut(struct bytes whole, uint64_t offset, uint64_t size, struct bytes *part) {
    if (offset > whole.size || size > whole.size - offset)
        return false;
    *part = (struct bytes){whole.data + offset, size};
    return true;
}

static bool copy_out(struct bytes whole, uint64_t offset, void *out, size_t size) {
    struct bytes part;
    return cut(whole, offset, size, &part) && memcpy(out, part.data, size);
}

struct layout {
    struct um_cubin_parameter *parameters; /* has room for the most that there can be */
    size_t count, seen;
    uint32_t total;
    bool has_bank;
};

static bool add_parameter(struct layout *layout, uint8_t attribute, struct bytes payload) {
    struct parameter_entry entry;
    if (payload.size != sizeof entry || !copy_out(payload, 0, &entry, sizeof entry) ||
        entry.ordinal >= PARAMETERS_MAX)
        return false;
    while (layout->count <= entry.ordinal)
        layout->parameters[layout->count++] = (struct um_cubin_parameter){0};
    layout->parameters[entry.ordinal] = (struct um_cubin_parameter){
        entry.offset,
        (uint16_t)(entry.size_and_flags >> (attribute == ATTRIBUTE_PARAMETER ? SIZE_SHIFT : 0))};
    layout->seen++;
    return true;
}

static bool is_consistent(const struct layout *layout) {
    uint32_t end = 0;
    for (size_t i = 0; i < layout->count; i++) {
        if (layout->parameters[i].bytes == 0 || layout->parameters[i].offset < end)
            return false;
        end = (uint32_t)layout->parameters[i].offset + layout->parameters[i].bytes;
    }
    return layout->seen == layout->count && end == layout->total && end <= UM_PARAMETER_BYTES_MAX &&
           (layout->count > 0 || !layout->has_bank);
}

static bool read_layout(struct bytes info, struct layout *layout) {
    for (size_t at = 0; at < info.size;) {
        struct entry entry;
        struct bytes payload;
        if (!copy_out(info, at, &entry, sizeof entry) || entry.format < FORMAT_FIRST ||
            entry.format > FORMAT_WITH_PAYLOAD ||
            !cut(info, at + sizeof entry, entry.format == FORMAT_WITH_PAYLOAD ? entry.value : 0,
                 &payload))
            return false;
        at += sizeof entry + payload.size;
        layout->has_bank |= entry.attribute == ATTRIBUTE_BANK;
        if (entry.attribute == ATTRIBUTE_TOTAL)
            layout->total = entry.value;
        if ((entry.attribute == ATTRIBUTE_PARAMETER ||
             entry.attribute == ATTRIBUTE_LARGE_PARAMETER) &&
            !add_parameter(layout, entry.attribute, payload))
            return false;
    }
    return is_consistent(layout);
}

struct sections {
    struct bytes headers, names;
    size_t count;
};

/* With 65,280 sections or more, the first section's header holds what the file's header cannot. */
static bool find_sections(struct bytes file, struct sections *sections) {
    Elf64_Ehdr header;
    Elf64_Shdr first, names;
    if (!copy_out(file, 0, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_machine != EM_CUDA || header.e_shentsize != sizeof first ||
        !copy_out(file, header.e_shoff, &first, sizeof first))
        return false;
    sections->count = header.e_shnum ? header.e_shnum : first.sh_size;
    const uint64_t names_at = header.e_shstrndx == SHN_XINDEX ? first.sh_link : header.e_shstrndx;
    return sections->count <= file.size / sizeof first &&
           cut(file, header.e_shoff, sections->count * sizeof first, &sections->headers) &&
           copy_out(sections->headers, names_at * sizeof names, &names, sizeof names) &&
           cut(file, names.sh_offset, names.sh_size, &sections->names);
}

static const char *name_at(struct bytes names, size_t offset) {
    return offset < names.size && memchr(names.data + offset, '\0', names.size - offset)
               ? (const char *)names.data + offset
               : NULL;
}

bool um_cubin_read(const void *image, size_t bytes, um_cubin_visitor *visit, void *context) {
    const struct bytes file = {image, image ? bytes : 0};
    struct sections sections;
    if (!find_sections(file, &sections))
        return false;
    struct um_cubin_parameter *const parameters = malloc(PARAMETERS_MAX * sizeof *parameters);
    bool is_whole = parameters != NULL;
    for (size_t i = 0; parameters && i < sections.count; i++) {
        Elf64_Shdr section;
        memcpy(&section, sections.headers.data + i * sizeof section, sizeof section);
        const char *const name = name_at(sections.names, section.sh_name);
        is_whole &= name != NULL;
        if (!name || strncmp(name, INFO_PREFIX, strlen(INFO_PREFIX)) != 0)
            continue;
        struct bytes info;
        struct layout layout = {.parameters = parameters};
        const bool is_understood =
            cut(file, section.sh_offset, section.sh_size, &info) && read_layout(info, &layout);
        visit(&(struct um_cubin_kernel){name + strlen(INFO_PREFIX), is_understood, parameters,
                                        is_understood ? layout.count : 0},
              context);
    }
    free(parameters);
    return is_whole;
}
