/* Copies the inputs in a compressed file, an archive or a pipe into the temporary folder. No name
 * from an archive is ever used as a path, and no link is made. */
#ifndef UM_INPUT_FILES_UNPACK_H
#define UM_INPUT_FILES_UNPACK_H

#include "analyze/base/failure.h"
#include "analyze/input/files/members.h"

#include <stdint.h>

/* The bytes to which a file of this size may expand, with all that is nested in it. */
uint64_t expansion_limit(uint64_t packed_size);

/* Takes what it reads from *bytes_left. After a failure, which does not name the file, `members`
 * holds what could be saved. */
bool unpack(struct members *members, const char *path, uint64_t *bytes_left,
            struct failure *failure);

/* Returns the path of a copy of all that can be read from a descriptor, or NULL. */
char *copy_stream(int file, const char *name, struct failure *failure);

#endif
