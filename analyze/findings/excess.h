/* Which arrays to leave on the host when the data exceeds the GPU. */
#ifndef UM_FINDINGS_EXCESS_H
#define UM_FINDINGS_EXCESS_H

#include "analyze/model/run.h"
#include "analyze/pages/room.h"

/* Completes `room`, and returns a map from each allocation to its share of room->kept_bytes. The
 * caller finishes the map. */
struct map weigh_evictions(struct room *room, const struct profile *profile, const struct run *run);

#endif
