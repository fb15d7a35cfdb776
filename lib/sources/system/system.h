/* What the kernel knows: the platform, and with --system-memory the program's large blocks and
 * where their pages live. */
#ifndef UM_SYSTEM_SYSTEM_H
#define UM_SYSTEM_SYSTEM_H

#include "lib/sources/source.h"

extern const struct um_source um_system_source;

#endif
