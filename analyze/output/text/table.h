/* Aligned columns and wrapped paragraphs that fit a terminal. */
#ifndef UM_OUTPUT_TEXT_TABLE_H
#define UM_OUTPUT_TEXT_TABLE_H

#include "analyze/output/report/report.h"

#include "analyze/base/units.h"

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_WARNING, STYLE_CODE };

/* A column with at least this expendability has nothing to show, and is dropped before any name is
 * cut. */
enum { EXPENDABLE_WHEN_EMPTY = 10 };

struct text_column {
    const char *header;
    bool is_name; /* left-aligned, and shortened where room is short; else a figure */
    /* When names would get too little room, the columns with the highest number are dropped
     * first. */
    unsigned expendability;
    size_t width;
};

struct text_row {
    size_t first_cell;
    size_t indent;
    enum style style;
    char *below; /* whole lines to print under the row, or NULL */
};

struct text_table {
    VECTOR(struct text_column) columns;
    VECTOR(struct text_row) rows;
    VECTOR(char *) cells;
};

void table_add_names(struct text_table *table, const char *header);
void table_add_figures(struct text_table *table, const char *header, unsigned expendability);

/* The row lasts until the next is begun. Cells that it is not given are empty. */
struct text_row *table_begin_row(struct text_table *table, size_t indent, enum style style);
void table_add_cell(struct text_table *table, const char *text);

/* Also finishes the table. */
void table_write(FILE *out, struct text_table *table, const struct presentation *presentation);

/* `prefix` starts the first line, and as many spaces the others. */
void write_wrapped(FILE *out, const struct presentation *presentation, enum style style,
                   const char *prefix, const char *text);

struct figure value_text(enum metric metric, uint64_t value);

/* A dash where it was not measured. */
struct figure metric_text(const struct metrics *metrics, enum metric metric);

/* Notes about threads are left out unless `shows_code` is set. */
void write_notes(FILE *out, const struct presentation *presentation,
                 const struct coverage *coverage, bool shows_code);

#endif
