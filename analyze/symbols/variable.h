#ifndef UM_SYMBOLS_VARIABLE_H
#define UM_SYMBOLS_VARIABLE_H

#include <stdbool.h>

/* The pointer or Kokkos View that a line of C or C++ allocates, such as "x" or "mesh->nodes[i]".
 * NULL unless there is exactly one. The caller frees it. */
char *allocated_variable(const char *line, bool *is_view);

#endif
