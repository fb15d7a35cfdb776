/* Names that differ only by a number. */
#ifndef UM_BASE_NUMBERED_H
#define UM_BASE_NUMBERED_H

#include "analyze/base/buffer.h"

/* Appends a name with # for each number, as in 12, 0.5, 1e-05 or 0x7f. Digits that run into a
 * letter, as in H2D, are part of a word. Doing it again changes nothing. */
void buffer_add_without_numbers(struct buffer *out, const char *name);

#endif
