/* How this process was started. */
#ifndef UM_BASE_COMMAND_LINE_H
#define UM_BASE_COMMAND_LINE_H

#include <stdint.h>

enum { UM_COMMAND_BYTES = 4096 };

struct um_command_line {
    char text[UM_COMMAND_BYTES]; /* the arguments joined by spaces, cut if too long */
    uint32_t program_bytes;      /* of the first word, which may hold spaces itself */
};

/* The command line is read at the first call, and then kept. */
const struct um_command_line *um_command_line(void);

#endif
