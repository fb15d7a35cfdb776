/* Which of a site's call paths are different arrays, and the line that tells each from the rest. */
#ifndef UM_MODEL_CALLERS_H
#define UM_MODEL_CALLERS_H

#include "analyze/model/profile.h"

struct allocation_path {
    uint32_t id;
    struct allocation key;
    uint32_t at;       /* the stack from the frame being compared */
    uint32_t distance; /* of that frame, as the bits of struct allocation_values count it */
    uint32_t line;     /* its location; 0 past the outermost */
    uint32_t group;
};

/* Takes the unnamed paths of one site, each `at` that site. Reorders them so that each group is
 * together, and sets `group`, which is distinct within the site, and key.caller. */
void callers_split(const struct profile *profile, struct allocation_path *paths, size_t count);

/* Moves a path outwards to the user's code, unless there is none. */
void path_skip_libraries(const struct profile *profile, struct allocation_path *path);

#endif
