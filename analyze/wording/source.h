/* The line of source that allocates a row, where its file is at hand and may be quoted. */
#ifndef UM_WORDING_SOURCE_H
#define UM_WORDING_SOURCE_H

#include "analyze/base/map.h"
#include "analyze/model/profile.h"

struct source_line {
    char *text;     /* without its indentation; NULL where it cannot be quoted */
    char *variable; /* that gets the allocation; NULL where that is not plain */
    bool is_view;   /* it is a Kokkos View, and no pointer */
};

/* Zeroed, with `profile` set, is empty. */
struct sources {
    const struct profile *profile;
    struct map lines; /* by location */
};

void sources_finish(struct sources *sources);

/* That of the row's caller, or else of its site. It lasts as long as `sources`. */
const struct source_line *source_of(struct sources *sources, uint32_t allocation);

#endif
