/* The collector's only output besides the log. */
#ifndef UM_BASE_WARN_H
#define UM_BASE_WARN_H

#include <stdbool.h>

/* Remembers which file stderr is. If the host later puts another file there, we do not write to
 * it. */
void um_warn_init(void);
bool um_can_warn(void);

/* Prints "umprof: " and a line on stderr, once for each format. Keeps errno. */
void um_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
