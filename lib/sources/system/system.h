/* What the collector learns from the node rather than from CUDA: the platform, page-fault stacks,
 * system memory and where its pages live. Each call is cheap while its option is off. */
#ifndef UM_SYSTEM_SYSTEM_H
#define UM_SYSTEM_SYSTEM_H

#include "lib/format/events.h"

/* When the log has opened. */
void um_node_start(void);

/* About once a second from a helper thread. It may call CUDA, so never inside a callback. */
void um_node_tick(void);

/* At exit, before the last flush. It may call CUDA too. */
void um_node_finish(void);

/* In the child of a fork. */
void um_node_forget(void);

/* Sees an allocate, free, piece, piece_resize, piece_end or device event before it is written,
 * with no lock held. It may fill in a device's NUMA node, and ignores other events. */
void um_node_observe(struct um_event *event);

#endif
