/* Which arrays to leave on the host when the data exceeds the GPU. */
#ifndef UM_FINDINGS_EXCESS_H
#define UM_FINDINGS_EXCESS_H

#include "analyze/model/run.h"
#include "analyze/pages/room.h"

/* Completes the room. Returns each allocation's share of its kept_bytes; the caller finishes that.
 */
struct map weigh_evictions(struct room *room, const struct profile *profile, const struct run *run);

#endif
