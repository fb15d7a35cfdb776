#include "analyze/symbols/debug_info.h"

#include "analyze/base/map.h"
#include "analyze/base/strings.h"
#include "analyze/symbols/address_index.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdlib.h>

enum { SCOPE_DEPTH_MAX = 256 };

struct debug_info {
    Dwarf *dwarf;
    struct address_index symbols;
    struct address_index units;
    struct map functions; /* a unit's offset -> its address_index, made on first use */
};

static void index_symbols(struct address_index *index, Elf *elf) {
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *const data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
                address_index_add(index,
                                  (struct address_range){
                                      .start = symbol.st_value,
                                      .end = symbol.st_value + symbol.st_size,
                                      .name = elf_strptr(elf, header.sh_link, symbol.st_name)});
        }
    }
}

static void index_entry(struct address_index *index, Dwarf_Die *entry) {
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;)
        address_index_add(index, (struct address_range){start, end, NULL, dwarf_dieoffset(entry)});
}

/* Functions also sit inside namespaces, classes, modules and other functions. */
static void index_functions(struct address_index *index, Dwarf_Die *scope, unsigned depth) {
    Dwarf_Die child;
    if (depth > SCOPE_DEPTH_MAX || dwarf_child(scope, &child) != 0)
        return;
    do {
        if (dwarf_tag(&child) == DW_TAG_subprogram)
            index_entry(index, &child);
        if (dwarf_tag(&child) != DW_TAG_inlined_subroutine)
            index_functions(index, &child, depth + 1);
    } while (dwarf_siblingof(&child, &child) == 0);
}

struct debug_info *debug_info_create(const struct binary *binary) {
    struct debug_info *const info = allocate(1, sizeof *info);
    index_symbols(&info->symbols, binary->program);
    index_symbols(&info->symbols, binary->debug);
    address_index_sort(&info->symbols);
    /* The C library's lines tell the user nothing, and inflating its DWARF would take longer than
     * naming all the rest of a small program. */
    Elf *const elf = binary->debug ? binary->debug : binary->program;
    info->dwarf = elf && !binary->is_c_library ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    Dwarf_Die entry;
    for (Dwarf_CU *unit = NULL;
         info->dwarf && dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &entry, NULL) == 0;)
        index_entry(&info->units, &entry);
    address_index_sort(&info->units);
    return info;
}

static void index_destroy(void *index) {
    free(((struct address_index *)index)->ranges.items);
    free(index);
}

void debug_info_destroy(struct debug_info *info) {
    if (!info)
        return;
    dwarf_end(info->dwarf);
    free(info->symbols.ranges.items);
    free(info->units.ranges.items);
    map_finish_with(&info->functions, index_destroy);
    free(info);
}

static const char *string_attribute(Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static uint32_t number_attribute(Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &value) == 0 ? (uint32_t)value : 0;
}

static const char *function_name(Dwarf_Die *entry) {
    const char *name = string_attribute(entry, DW_AT_linkage_name);
    name = name ? name : string_attribute(entry, DW_AT_MIPS_linkage_name);
    return name ? name : string_attribute(entry, DW_AT_name);
}

static void set_position(struct source_frame *frame, Dwarf_Die *unit, const char *file,
                         uint32_t line) {
    if (!file || line == 0)
        return;
    const char *const folder = string_attribute(unit, DW_AT_comp_dir);
    if (folder && has_prefix(file, folder) && file[strlen(folder)] == '/')
        file += strlen(folder) + 1;
    while (has_prefix(file, "./"))
        file += 2;
    frame->file = file;
    frame->line = line;
    frame->folder = folder;
}

/* Moves `scope` to its child that holds the address. */
static bool enter_scope(Dwarf_Die *scope, uint64_t address) {
    if (dwarf_child(scope, scope) != 0)
        return false;
    while (dwarf_haspc(scope, address) != 1) {
        if (dwarf_siblingof(scope, scope) != 0)
            return false;
    }
    return true;
}

static size_t add_inlined_frames(Dwarf_Die *unit, Dwarf_Die scope, uint64_t address,
                                 struct source_frame *frames) {
    Dwarf_Files *files = NULL;
    dwarf_getsrcfiles(unit, &files, NULL);
    size_t count = 1;
    while (count < INLINE_DEPTH_MAX && enter_scope(&scope, address)) {
        if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
            continue;
        set_position(&frames[count - 1], unit,
                     dwarf_filesrc(files, number_attribute(&scope, DW_AT_call_file), NULL, NULL),
                     number_attribute(&scope, DW_AT_call_line));
        frames[count++] = (struct source_frame){.function = function_name(&scope)};
    }
    return count;
}

size_t debug_info_lookup(struct debug_info *info, uint64_t address,
                         struct source_frame frames[INLINE_DEPTH_MAX]) {
    const struct address_range *const symbol = address_index_find(&info->symbols, address);
    frames[0] = (struct source_frame){.function = symbol ? symbol->name : NULL};
    const struct address_range *const unit_range = address_index_find(&info->units, address);
    Dwarf_Die unit;
    if (!unit_range || !dwarf_offdie(info->dwarf, unit_range->offset, &unit))
        return 1;

    struct address_index *functions = map_get(&info->functions, unit_range->offset).pointer;
    if (!functions) {
        functions = allocate(1, sizeof *functions);
        index_functions(functions, &unit, 0);
        address_index_sort(functions);
        map_put_pointer(&info->functions, unit_range->offset, functions);
    }
    size_t count = 1;
    const struct address_range *const function_range = address_index_find(functions, address);
    Dwarf_Die function;
    if (function_range && dwarf_offdie(info->dwarf, function_range->offset, &function)) {
        /* DWARF's name is preferred, as it has no suffix such as ".part.0", unless it lacks the
         * scope that a mangled symbol has. */
        const char *const name = function_name(&function);
        if (name && (has_prefix(name, "_Z") || !has_prefix(or_empty(frames[0].function), "_Z")))
            frames[0].function = name;
        count = add_inlined_frames(&unit, function, address, frames);
    }
    Dwarf_Line *const line = dwarf_getsrc_die(&unit, address);
    int number;
    if (line && dwarf_lineno(line, &number) == 0)
        set_position(&frames[count - 1], &unit, dwarf_linesrc(line, NULL, NULL), (uint32_t)number);
    return count;
}
