/* The regions and kernels that ran, with traffic or without. They tell a gate whether a filter that
 * selects no traffic names code that was cured, or code that is gone. */
#ifndef UM_NAMES_PRESENCE_H
#define UM_NAMES_PRESENCE_H

#include "analyze/names/catalog.h"

enum { PRESENCES_MAX = 4096 };

/* Zeroed keeps nothing. */
struct presences {
    bool is_open;   /* they are wanted, and there is room */
    struct map had; /* by id in TABLE_PRESENCES, those that this log has had */
};

void presences_add(struct presences *presences, struct profile *profile, struct presence presence);
void presences_finish(struct presences *presences);

#endif
