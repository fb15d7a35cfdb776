/* Names and places in sentences. */
#ifndef UM_WORDING_PLACES_H
#define UM_WORDING_PLACES_H

#include "analyze/base/buffer.h"
#include "analyze/findings/findings.h"
#include "analyze/model/language.h"
#include "analyze/wording/source.h"

enum { FINDING_NAME_WIDTH = 48 };

/* What all the sentences of one report draw on. */
struct narrator {
    const struct profile *profile;
    const struct run *run;
    const struct fact_index *index;
    const struct findings *findings;
    size_t name_width;
    bool is_beyond_filters; /* the view has filters that findings do not follow */
    enum language language; /* for allocations without a stack */
    struct sources sources;
    struct map rows_by_line; /* how many rows each line names or allocates */
    struct interner labels;
    struct map repeated_labels;
    struct map line_names; /* the names that are only a line */
};

/* Names are made printable and shortened to `name_width`, and lists are cut, unless that is 0. */
void narrator_init(struct narrator *narrator, const struct findings *findings,
                   const struct view *view, const struct fact_index *index, size_t name_width);
void narrator_finish(struct narrator *narrator);

void add_name(const struct narrator *narrator, struct buffer *out, const char *name);
void add_partner_name(const struct narrator *narrator, struct buffer *out, uint32_t name);

/* With its site where another row has the same name. */
void add_array_name(const struct narrator *narrator, struct buffer *out, uint32_t allocation);

/* Where names are shortened, it loses its template arguments and parameters. */
void add_function_name(const struct narrator *narrator, struct buffer *out,
                       const struct frame *frame);

/* How many items of a list to name. */
size_t listed_count(const struct narrator *narrator, size_t count, size_t usual);

/* Nothing, ", " or " and ". */
const char *separator_before(size_t index, size_t count);

/* Appends " in KERNEL (FILE:LINE, region REGION)" or the like, or nothing. */
void add_place(const struct narrator *narrator, struct buffer *out, const struct code *key);

/* Starts a sentence, after a space if there is one before it. */
void add_sentence(struct buffer *out, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
