/* Fits names into a few columns, losing the least telling parts first. */
#ifndef UM_SYMBOLS_SHORTEN_H
#define UM_SYMBOLS_SHORTEN_H

#include "analyze/base/buffer.h"

/* The columns that valid UTF-8 takes on a terminal. */
size_t text_width(const char *text);

/* The length in bytes of the longest start of `text` that fits. */
size_t text_prefix(const char *text, size_t width);

/* Appends a label, function or "file:line", with control characters escaped. A function
 * loses its return type and parameters. */
void buffer_add_short(struct buffer *out, const char *name, size_t width);

struct fitted_name {
    const char *name;
    size_t width;
    char *shown; /* the result, which the caller frees */
};

/* Shortens each as buffer_add_short does, but so that names which differ still do. */
void shorten_distinctly(struct fitted_name *names, size_t count);

#endif
