#include "analyze/output/text/table.h"

#include "analyze/base/clean_text.h"
#include "analyze/symbols/shorten.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { GAP = 2, NAME_WIDTH_WANTED = 26, NAME_WIDTH_MIN = 4, NAME_WIDTH_MAX = 200, ROOM_MIN = 18 };

void table_add_names(struct text_table *table, const char *header) {
    VECTOR_PUSH(&table->columns, (struct text_column){.header = header, .is_name = true});
}

void table_add_figures(struct text_table *table, const char *header, unsigned expendability) {
    VECTOR_PUSH(&table->columns,
                (struct text_column){.header = header, .expendability = expendability});
}

static void end_row(struct text_table *table) {
    while (table->cells.count < table->rows.count * table->columns.count)
        table_add_cell(table, "");
}

struct text_row *table_begin_row(struct text_table *table, size_t indent, enum style style) {
    end_row(table);
    VECTOR_PUSH(&table->rows, (struct text_row){table->cells.count, indent, style, NULL});
    return &table->rows.items[table->rows.count - 1];
}

void table_add_cell(struct text_table *table, const char *text) {
    char *const copy = copy_string(text);
    VECTOR_PUSH(&table->cells, copy);
}

static char **cell_at(const struct text_table *table, size_t row, size_t column) {
    return &table->cells.items[table->rows.items[row].first_cell + column];
}

/* A column of names that are all empty takes no room. */
static void measure(struct text_table *table) {
    struct buffer shown = {0};
    for (size_t c = 0; c < table->columns.count; c++) {
        struct text_column *const column = &table->columns.items[c];
        size_t widest = 0;
        for (size_t r = 0; r < table->rows.count; r++) {
            buffer_truncate(&shown, 0);
            buffer_add_short(&shown, *cell_at(table, r, c), NAME_WIDTH_MAX);
            widest = MAX(widest, text_width(buffer_string(&shown)) +
                                     (c == 0 ? table->rows.items[r].indent : 0));
        }
        column->width =
            widest == 0 && column->is_name && c > 0 ? 0 : MAX(widest, text_width(column->header));
    }
    buffer_finish(&shown);
}

static size_t total_width(const struct text_table *table, size_t name_limit) {
    size_t total = 0;
    for (size_t c = 0; c < table->columns.count; c++) {
        const struct text_column *const column = &table->columns.items[c];
        if (column->width > 0)
            total += (column->is_name ? MIN(column->width, name_limit) : column->width) + GAP;
    }
    return total - GAP;
}

static bool drop_a_figure(struct text_table *table, unsigned least) {
    struct text_column *most = NULL;
    for (size_t c = 0; c < table->columns.count; c++) {
        struct text_column *const column = &table->columns.items[c];
        if (column->width > 0 && column->expendability > (most ? most->expendability : least - 1))
            most = column;
    }
    if (most)
        most->width = 0;
    return most != NULL;
}

static void fit(struct text_table *table, const struct presentation *presentation) {
    const size_t width = presentation->width;
    while (total_width(table, NAME_WIDTH_MAX) > width &&
           drop_a_figure(table, EXPENDABLE_WHEN_EMPTY))
        continue;
    if (!presentation->cuts_names)
        return;
    while (total_width(table, NAME_WIDTH_WANTED) > width && drop_a_figure(table, 1))
        continue;
    size_t limit = NAME_WIDTH_MAX;
    while (limit > NAME_WIDTH_MIN && total_width(table, limit) > width)
        limit--;
    for (size_t c = 0; c < table->columns.count; c++) {
        struct text_column *const column = &table->columns.items[c];
        column->width = column->is_name ? MIN(column->width, limit) : column->width;
    }
}

/* Replaces a column's cells by what is shown of them, and a row's indent by what is left of it. */
static void shorten_column(struct text_table *table, size_t c,
                           const struct presentation *presentation) {
    struct text_column *const column = &table->columns.items[c];
    struct fitted_name *const names = allocate(table->rows.count, sizeof *names);
    for (size_t r = 0; r < table->rows.count; r++) {
        size_t unindented = 0;
        size_t *const indent = c == 0 ? &table->rows.items[r].indent : &unindented;
        if (presentation->cuts_names && *indent + text_width(*cell_at(table, r, c)) > column->width)
            *indent = MIN(*indent, column->width * 2 / 3);
        names[r] = (struct fitted_name){*cell_at(table, r, c),
                                        .width = name_width(presentation, column->width - *indent)};
    }
    shorten_distinctly(names, table->rows.count);
    for (size_t r = 0; r < table->rows.count; r++) {
        free(*cell_at(table, r, c));
        *cell_at(table, r, c) = names[r].shown;
        if (!presentation->cuts_names)
            column->width = MAX(column->width, MIN(text_width(names[r].shown) +
                                                       (c == 0 ? table->rows.items[r].indent : 0),
                                                   NAME_WIDTH_MAX));
    }
    free(names);
}

static void add_aligned(struct buffer *line, const struct text_column *column, const char *text,
                        size_t indent) {
    if (column->width == 0)
        return;
    const int padding = (int)(column->width - MIN(text_width(text) + indent, column->width));
    buffer_printf(line, "%*s%s%*s", column->is_name ? (int)indent : padding, "", text,
                  (column->is_name ? padding : 0) + GAP, "");
}

static void write_styled(FILE *out, const struct presentation *presentation, enum style style,
                         const char *line) {
    static const char *const codes[] = {
        [STYLE_BOLD] = "1", [STYLE_DIM] = "2", [STYLE_WARNING] = "1;33", [STYLE_CODE] = "36"};
    if (presentation->has_colour && style != STYLE_PLAIN)
        fprintf(out, "\033[%sm%s\033[0m\n", codes[style], line);
    else
        fprintf(out, "%s\n", line);
}

static void write_line(FILE *out, const struct presentation *presentation, enum style style,
                       struct buffer *line) {
    while (line->size > 0 && line->data[line->size - 1] == ' ')
        buffer_truncate(line, line->size - 1);
    write_styled(out, presentation, style, buffer_string(line));
    buffer_truncate(line, 0);
}

void table_write(FILE *out, struct text_table *table, const struct presentation *presentation) {
    end_row(table);
    measure(table);
    fit(table, presentation);
    struct buffer line = {0};
    struct buffer header = {0};
    for (size_t c = 0; c < table->columns.count; c++) {
        if (table->columns.items[c].width > 0)
            shorten_column(table, c, presentation);
        buffer_truncate(&header, 0);
        buffer_add_short(&header, table->columns.items[c].header, table->columns.items[c].width);
        add_aligned(&line, &table->columns.items[c], buffer_string(&header), 0);
    }
    buffer_finish(&header);
    write_line(out, presentation, STYLE_BOLD, &line);
    for (size_t r = 0; r < table->rows.count; r++) {
        const struct text_row *const row = &table->rows.items[r];
        for (size_t c = 0; c < table->columns.count; c++)
            add_aligned(&line, &table->columns.items[c], table->cells.items[row->first_cell + c],
                        c == 0 ? row->indent : 0);
        write_line(out, presentation, row->style, &line);
        if (row->below)
            fputs(row->below, out);
        free(row->below);
    }
    for (size_t i = 0; i < table->cells.count; i++)
        free(table->cells.items[i]);
    free(table->cells.items);
    free(table->rows.items);
    free(table->columns.items);
    *table = (struct text_table){0};
    buffer_finish(&line);
}

/* The length of the first line: up to a space, but not one between a number and its unit. */
static size_t line_length(const char *text, size_t room) {
    const size_t length = text_prefix(text, room);
    for (size_t at = length; text[length] && at > 0; at--) {
        if (text[at] == ' ' && !isdigit((unsigned char)text[at - 1]))
            return at;
    }
    return length;
}

void write_wrapped(FILE *out, const struct presentation *presentation, enum style style,
                   const char *prefix, const char *text) {
    struct buffer printable = {0};
    struct buffer line = {0};
    buffer_add_printable(&printable, text);
    const size_t indent = text_width(prefix);
    const size_t room = MAX(presentation->width, indent + ROOM_MIN) - indent;
    for (const char *rest = buffer_string(&printable); *rest; prefix = "") {
        const size_t length = line_length(rest, room);
        buffer_printf(&line, "%s%*s%.*s", prefix, *prefix ? 0 : (int)indent, "", (int)length, rest);
        write_line(out, presentation, style, &line);
        rest += length + strspn(rest + length, " ");
    }
    buffer_finish(&printable);
    buffer_finish(&line);
}

struct figure value_text(enum metric metric, uint64_t value) {
    const enum unit unit = metric_unit(metric);
    return unit == UNIT_BYTES   ? bytes_text(value)
           : unit == UNIT_COUNT ? count_text(value)
                                : duration_text(value);
}

struct figure metric_text(const struct metrics *metrics, enum metric metric) {
    if (!is_measured(metrics, metric))
        return (struct figure){"-"};
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%s%.24s", is_lower_bound(metrics, metric) ? "≥" : "",
             value_text(metric, metrics->value[metric]).text);
    return figure;
}

void write_notes(FILE *out, const struct presentation *presentation,
                 const struct coverage *coverage, bool shows_code) {
    struct buffer text = {0};
    for (size_t i = 0; i < coverage->notes.count; i++) {
        const struct coverage_note *const note = &coverage->notes.items[i];
        if (!shows_code && strcmp(note->code, NOTE_INFERRED_THREAD) == 0)
            continue;
        buffer_truncate(&text, 0);
        buffer_printf(&text, "%s: %s", note->code, note->text);
        write_wrapped(out, presentation, note->is_warning ? STYLE_WARNING : STYLE_DIM,
                      note->is_warning ? "! " : "- ", text.data);
    }
    buffer_finish(&text);
}
