/* Everything that an output format draws on. */
#ifndef UM_OUTPUT_REPORT_REPORT_H
#define UM_OUTPUT_REPORT_REPORT_H

#include "analyze/base/buffer.h"
#include "analyze/findings/findings.h"
#include "analyze/model/notes.h"
#include "analyze/model/observer.h"

#include <stdio.h>

struct presentation {
    size_t top; /* 0: the format's default */
    size_t width;
    bool has_colour;
    bool cuts_names; /* to fit `width`; otherwise that only wraps sentences */
    bool is_crowded; /* the problems took much room, so tables are kept short */
};

/* The width for a name that would usually get `usual`. */
static inline size_t name_width(const struct presentation *presentation, size_t usual) {
    return presentation->cuts_names ? usual : SIZE_MAX / 2;
}

struct report {
    const struct profile *profile;
    struct run run;
    struct coverage coverage;
    struct fact_index facts;
    struct view view; /* the one asked for; a format can make others with the same filters */
    struct presentation presentation;
};

void report_init(struct report *report, const struct profile *profile,
                 const struct view_options *options, struct presentation presentation);
void report_finish(struct report *report);

/* "./app · 4 ranks · 4 × GH200 · 41.2 s · complete", with the command shortened to fit. */
void buffer_add_run_line(struct buffer *out, const struct report *report, size_t width);

/* The program's file name. */
void buffer_add_program(struct buffer *out, const struct run *run);

/* " [simulated GPU] [incomplete]" and so on, for formats in which people see only names. */
void buffer_add_caveats(struct buffer *out, const struct report *report);

/* Another view with the same filters. */
void report_view_by(struct view *view, const struct report *report, const enum dimension *by,
                    size_t count);

/* Writes the text out and empties it. */
void flush_text(FILE *out, struct buffer *text);

#endif
