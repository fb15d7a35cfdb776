/* A table is a B-tree of pages with the rows in its leaves. We walk it depth first, and keep the
 * path of pages from the root. Each row starts with a header that gives the size of each value.
 * Rows with equal headers have their values at the same offsets, so those are worked out once and
 * cached. */
#include "analyze/input/sqlite/table_pages.h"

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
/* Spare bytes after each page, so that a number can be read before its end is checked against the
 * page's. */
enum { PADDING = 32 };
enum { SHAPES = 32 };

/* Where the values lie in records that have one header. To read a value without a branch, 8 bytes
 * are loaded, shifted, masked and ORed with a constant. */
struct shape {
    uint8_t header[STORED_COLUMNS_MAX + 1];
    uint32_t size; /* of the record; 0 while there is none */
    uint32_t nulls;
    struct field {
        uint16_t start;
        uint8_t shift;
        uint8_t constant;
        int8_t mask;
    } fields[SCAN_COLUMNS_MAX];
};

struct level {
    uint8_t *page;
    uint32_t next, cells;
};

struct table_pages {
    int file;
    struct table_layout layout;
    uint32_t page_size, usable_size;
    struct level path[DEPTH_MAX];
    size_t depth;
    int64_t last_id;
    bool has_failed;
    struct shape shapes[SHAPES]; /* by size */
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

static uint32_t size_of(uint8_t type) {
    static const uint8_t sizes[TYPE_BLOB] = {0, 1, 2, 3, 4, 6, 8, 8};
    return type < TYPE_BLOB ? sizes[type] : (type - TYPE_BLOB) / 2U;
}

/* A header gives its own size and then a type for each column, here in one byte each. */
static bool learn_shape(struct shape *shape, const struct table_layout *layout,
                        const uint8_t *header, uint32_t size) {
    const size_t columns = header[0] - 1U;
    const uint8_t *const types = header + 1;
    uint32_t starts[STORED_COLUMNS_MAX];
    *shape = (struct shape){.size = header[0]};
    memcpy(shape->header, header, header[0]);
    for (size_t i = 0; i < columns; i++) {
        if (types[i] >= 0x80)
            return false;
        starts[i] = shape->size;
        shape->size += size_of(types[i]);
    }
    for (size_t i = 0; i < layout->count; i++) {
        const size_t position = layout->positions[i];
        /* A column that was added after the row has its default value, which only SQLite knows. */
        if (position >= columns && position != STORED_COLUMNS_MAX)
            return false;
        const uint8_t type = position < columns ? types[position] : TYPE_NULL;
        if (type >= TYPE_BLOB || !(INTEGER_TYPES >> type & 1))
            return false;
        shape->nulls |= (uint32_t)(type == TYPE_NULL) << i;
        shape->fields[i].constant = type == TYPE_ONE;
        if (position < columns && size_of(type) > 0)
            shape->fields[i] = (struct field){.start = (uint16_t)starts[position],
                                              .shift = (uint8_t)(64 - 8 * size_of(type)),
                                              .mask = -1};
    }
    return shape->size == size;
}

/* Row ids must rise, so that a damaged tree cannot make us read a page twice. */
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

    struct shape *const shape = &pages->shapes[size % SHAPES];
    if (*record == 0 || *record > MIN(size, sizeof shape->header))
        return false;
    if ((shape->size != size || memcmp(shape->header, record, *record) != 0) &&
        !learn_shape(shape, &pages->layout, record, (uint32_t)size))
        return false;
    for (size_t i = 0, count = pages->layout.count; i < count; i++) {
        const struct field field = shape->fields[i];
        const int64_t value = (int64_t)big_endian(record + field.start, 8) >> field.shift;
        row->value[i] = (uint64_t)((value & field.mask) | field.constant);
    }
    row->nulls = shape->nulls;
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
                                  .last_id = INT64_MIN};
    pages->has_failed = !enter(pages, layout->root_page);
    return pages;
}

void table_pages_destroy(struct table_pages *pages) {
    for (size_t i = 0; pages && i < DEPTH_MAX; i++)
        free(pages->path[i].page);
    free(pages);
}
