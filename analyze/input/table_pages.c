#include "analyze/input/table_pages.h"

#include "analyze/base/memory.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FILE_HEADER_SIZE = 100, PAGE_SIZE_AT = 16, RESERVED_AT = 20 };
enum { PAGE_SIZE_MIN = 512, PAGE_SIZE_MAX = 1 << 16, DEPTH_MAX = 20 };
enum { PAGE_INTERIOR = 5, PAGE_LEAF = 13, CELL_COUNT_AT = 3, LAST_CHILD_AT = 8 };
enum { INTERIOR_HEADER_SIZE = 12, LEAF_HEADER_SIZE = 8 };
/* A row that leaves less than this of a page free continues on other pages. */
enum { OVERFLOW_MARGIN = 35 };
/* Serial types say how a value is stored. Those from TYPE_BLOB on are text or bytes. */
enum { TYPE_NULL = 0, TYPE_ONE = 9, TYPE_BLOB = 12, INTEGER_TYPES = 0x37f };
/* After each page, so that a number which starts in it can be read before it is checked. */
enum { PADDING = 32 };

struct level {
    uint8_t *page;
    uint32_t next, cells;
};

struct table_pages {
    int file;
    struct table_layout layout;
    size_t stored; /* how many columns lead up to the last wanted one */
    uint32_t page_size, usable_size;
    struct level path[DEPTH_MAX];
    size_t depth;
    int64_t last_id;
    bool has_failed;
    uint8_t sizes[UINT8_MAX + 1]; /* by serial type */
};

static inline uint64_t big_endian(const uint8_t *bytes, size_t size) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return be64toh(word) >> (64 - 8 * size);
}

static inline const uint8_t *get_varint(const uint8_t *at, uint64_t *value) {
    *value = 0;
    for (size_t i = 0; i < 8; i++) {
        *value = *value << 7 | (*at & 0x7f);
        if (*at++ < 0x80)
            return at;
    }
    *value = *value << 8 | *at;
    return at + 1;
}

static bool enter(struct table_pages *pages, uint64_t number) {
    /* The first page holds the schema. */
    if (number < 2 || pages->depth == DEPTH_MAX)
        return false;
    struct level *const level = &pages->path[pages->depth++];
    if (!level->page)
        level->page = allocate(pages->page_size + PADDING, 1);
    if (pread(pages->file, level->page, pages->page_size,
              (off_t)((number - 1) * pages->page_size)) != (ssize_t)pages->page_size)
        return false;
    level->next = 0;
    level->cells = (uint32_t)big_endian(level->page + CELL_COUNT_AT, 2);
    const bool is_leaf = *level->page == PAGE_LEAF;
    return (is_leaf || *level->page == PAGE_INTERIOR) &&
           (level->cells > 0 || (is_leaf && pages->depth == 1)) &&
           INTERIOR_HEADER_SIZE + 2 * level->cells <= pages->usable_size;
}

/* NULL if it is outside the page's content. */
static const uint8_t *next_cell(const struct table_pages *pages, struct level *level,
                                size_t header_size) {
    const uint64_t offset = big_endian(level->page + header_size + 2 * (size_t)level->next++, 2);
    return offset >= header_size + 2 * (size_t)level->cells && offset + 4 <= pages->usable_size
               ? level->page + offset
               : NULL;
}

/* It has no branch, since the size of a column's values varies from row to row. */
static inline uint64_t integer_at(const uint8_t *bytes, uint8_t type, uint8_t size) {
    const int64_t value = (int64_t)big_endian(bytes, 8) >> ((64 - 8 * size) & 63);
    return ((uint64_t)value & -(uint64_t)(size > 0)) | (type == TYPE_ONE);
}

/* Row ids must rise, so no damage can lead to a page twice. */
static bool read_row(struct table_pages *pages, struct level *leaf, struct scanned_row *row) {
    const uint8_t *const cell = next_cell(pages, leaf, LEAF_HEADER_SIZE);
    if (!cell)
        return false;
    uint64_t size, id;
    const uint8_t *const record = get_varint(get_varint(cell, &size), &id);
    if ((int64_t)id <= pages->last_id || size > pages->usable_size - OVERFLOW_MARGIN ||
        (size_t)(record - leaf->page) + size > pages->usable_size)
        return false;
    pages->last_id = (int64_t)id;

    /* The header gives its own size and then a type for each column, here in one byte each. */
    const size_t header_size = *record;
    if (header_size <= pages->stored || header_size > size)
        return false;
    const uint8_t *const types = record + 1;
    uint32_t starts[STORED_COLUMNS_MAX];
    uint32_t end = (uint32_t)header_size;
    unsigned all_bytes = *record;
    for (size_t i = 0; i + 1 < header_size && i < STORED_COLUMNS_MAX; i++) {
        starts[i] = end;
        end += pages->sizes[types[i]];
        all_bytes |= types[i];
    }
    if (all_bytes >= 0x80 || end != size)
        return false;

    uint32_t nulls = 0;
    for (size_t i = 0; i < pages->layout.count; i++) {
        const size_t position = pages->layout.positions[i];
        const bool is_stored = position < pages->stored;
        const uint8_t type = is_stored ? types[position] : TYPE_NULL;
        if (type >= TYPE_BLOB || !(INTEGER_TYPES >> type & 1))
            return false;
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult) */
        row->value[i] =
            integer_at(record + (is_stored ? starts[position] : 0), type, pages->sizes[type]);
        nulls |= (uint32_t)(type == TYPE_NULL) << i;
    }
    row->nulls = nulls;
    return true;
}

size_t table_pages_read(struct table_pages *pages, struct scanned_row *rows, size_t capacity) {
    size_t count = 0;
    while (count < capacity && pages->depth > 0 && !pages->has_failed) {
        struct level *const level = &pages->path[pages->depth - 1];
        const bool is_leaf = *level->page == PAGE_LEAF;
        if (level->next == level->cells + !is_leaf) {
            pages->depth--;
        } else if (is_leaf) {
            pages->has_failed = !read_row(pages, level, &rows[count]);
            count += !pages->has_failed;
        } else if (level->next < level->cells) {
            const uint8_t *const cell = next_cell(pages, level, INTERIOR_HEADER_SIZE);
            pages->has_failed = !cell || !enter(pages, big_endian(cell, 4));
        } else {
            level->next++;
            pages->has_failed = !enter(pages, big_endian(level->page + LAST_CHILD_AT, 4));
        }
    }
    return count;
}

bool table_pages_is_done(const struct table_pages *pages) {
    return pages->depth == 0 && !pages->has_failed;
}

struct table_pages *table_pages_create(int file, const struct table_layout *layout) {
    uint8_t header[FILE_HEADER_SIZE];
    if (pread(file, header, sizeof header, 0) != (ssize_t)sizeof header)
        return NULL;
    const uint32_t code = (uint32_t)big_endian(header + PAGE_SIZE_AT, 2);
    const uint32_t page_size = code == 1 ? PAGE_SIZE_MAX : code;
    if (page_size < PAGE_SIZE_MIN)
        return NULL;
    struct table_pages *const pages = allocate(1, sizeof *pages);
    *pages = (struct table_pages){.file = file,
                                  .layout = *layout,
                                  .page_size = page_size,
                                  .usable_size = page_size - header[RESERVED_AT],
                                  .last_id = INT64_MIN,
                                  .sizes = {0, 1, 2, 3, 4, 6, 8, 8}};
    for (size_t type = TYPE_BLOB; type < COUNT_OF(pages->sizes); type++)
        pages->sizes[type] = (uint8_t)((type - TYPE_BLOB) / 2);
    for (size_t i = 0; i < layout->count; i++) {
        if (layout->positions[i] < STORED_COLUMNS_MAX)
            pages->stored = MAX(pages->stored, (size_t)layout->positions[i] + 1);
    }
    pages->has_failed = !enter(pages, layout->root_page);
    return pages;
}

void table_pages_destroy(struct table_pages *pages) {
    for (size_t i = 0; pages && i < DEPTH_MAX; i++)
        free(pages->path[i].page);
    free(pages);
}
