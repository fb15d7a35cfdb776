#ifndef UM_BASE_ONE_LINE_H
#define UM_BASE_ONE_LINE_H

#include <stdarg.h>
#include <stdio.h>

/* Like vsnprintf, with `stand_in` for each control character, as users' text may hold them. */
__attribute__((format(printf, 4, 0))) static inline void
um_format_line(char *line, size_t size, char stand_in, const char *format, va_list arguments) {
    vsnprintf(line, size, format, arguments);
    for (; *line; line++) {
        if ((unsigned char)*line < ' ' || *line == '\x7f')
            *line = stand_in;
    }
}

#endif
