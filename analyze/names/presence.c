#include "analyze/names/presence.h"

void presences_add(struct presences *presences, struct profile *profile, struct presence presence) {
    map_put_number(&presences->had, profile_add(profile, TABLE_PRESENCES, &presence, NULL), 1);
    presences->is_open = presences->had.count < PRESENCES_MAX;
}

void presences_finish(struct presences *presences) {
    map_finish(&presences->had);
}
