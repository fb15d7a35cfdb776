/* Takes demangled C++ names apart. */
#ifndef UM_SYMBOLS_CXX_NAME_H
#define UM_SYMBOLS_CXX_NAME_H

#include "analyze/base/buffer.h"

#include <stdbool.h>

/* Appends the qualified name alone: no return type, template arguments or parameters. */
void buffer_add_bare_name(struct buffer *out, const char *function);

/* Appends a name without the template arguments nested deeper than `depth`. */
void buffer_add_pruned_name(struct buffer *out, const char *name, unsigned depth);

/* Appends a function's name with its template arguments, but no return type or parameters. */
void buffer_add_function_name(struct buffer *out, const char *function);

/* Tells a demangled function from a label such as "copy halo (x)". */
bool is_function_signature(const char *name);

#endif
