/* The ids of the log's frames. Each is 0 when memory is short. */
#ifndef UM_STACKS_FRAMES_H
#define UM_STACKS_FRAMES_H

#include "lib/format/events.h"

#include <stdbool.h>

uint32_t um_native_frame_id(uint32_t caller, uint64_t pc, uint32_t module, bool is_exact);

/* For a frame that has a function, file and line in place of a module. */
uint32_t um_source_frame_id(uint32_t caller, struct um_frame frame);

void um_frames_forget(void);

#endif
