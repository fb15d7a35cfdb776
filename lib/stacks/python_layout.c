#include "lib/stacks/python_layout.h"

#include <stddef.h>

/* clang-format off */
static const struct um_python_layout layouts[UM_PYTHON_NEWEST - UM_PYTHON_OLDEST + 1] = {
    {.minor = 10, .thread_frame = 24, .thread_cframe = 48, .cframe_caller = 8,
     .frame_caller = 24, .frame_code = 32, .frame_instruction = 96,
     .code_file = 104, .code_name = 112, .code_first_line = 40, .code_line_table = 120,
     .code_size = 176, .ascii_size = 48, .compact_size = 72},
    {.minor = 11, .thread_cframe = 56, .cframe_caller = 16, .cframe_frame = 8,
     .frame_caller = 48, .frame_code = 32, .frame_instruction = 56, .frame_owner = 69,
     .frame_is_entry = 68,
     .code_file = 112, .code_name = 128, .code_first_line = 72, .code_line_table = 136,
     .code_first_traceable = 168, .code_size = 184, .ascii_size = 48, .compact_size = 72},
    {.minor = 12, .thread_cframe = 56, .cframe_frame = 0,
     .frame_caller = 8, .frame_code = 0, .frame_instruction = 56, .frame_owner = 70,
     .code_file = 112, .code_name = 128, .code_first_line = 68, .code_line_table = 136,
     .code_first_traceable = 176, .code_size = 192, .ascii_size = 40, .compact_size = 56},
    {.minor = 13, .thread_frame = 72,
     .frame_caller = 8, .frame_code = 0, .frame_instruction = 56, .frame_owner = 70,
     .code_file = 112, .code_name = 128, .code_first_line = 68, .code_line_table = 136,
     .code_first_traceable = 184, .code_size = 200, .ascii_size = 40, .compact_size = 56},
    {.minor = 14, .thread_frame = 72,
     .frame_caller = 8, .frame_code = 0, .frame_instruction = 56, .frame_owner = 74,
     .code_file = 112, .code_name = 128, .code_first_line = 68, .code_line_table = 136,
     .code_first_traceable = 192, .code_size = 208, .ascii_size = 40, .compact_size = 56},
};
/* clang-format on */

const struct um_python_layout *um_python_layout_of(unsigned minor) {
    const unsigned index = minor - UM_PYTHON_OLDEST;
    return index < sizeof layouts / sizeof *layouts ? &layouts[index] : NULL;
}
