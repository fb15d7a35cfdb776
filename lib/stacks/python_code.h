/* Reads the code objects of the calling thread's Python frames. */
#ifndef UM_STACKS_PYTHON_CODE_H
#define UM_STACKS_PYTHON_CODE_H

#include "lib/format/events.h"
#include "lib/stacks/python_frames.h"

/* A hash of the code's names and lines. Its address would not identify it, since a later code
 * object may get the same address, and so may that object's parts. */
uint64_t um_python_code_identity(const struct um_python *python, const void *code);

/* Function, file and line, and a pc that tells the calls on one line apart. Raise a shield first.
 */
struct um_frame um_python_frame_record(const struct um_python *python,
                                       const struct um_python_frame *frame);

#endif
