#include "analyze/output/trace/tracks.h"

#include <stdlib.h>

/* Above the kernel's largest thread id. */
enum { FIRST_TRACK = 1 << 23 };

struct interval {
    uint64_t start, end;
};

struct track {
    uint32_t thread;
    uint64_t end;
};

struct group {
    VECTOR(struct interval) outermost; /* regions on the thread itself, in order */
    VECTOR(struct track) tracks;
};

static struct group *group_of(struct tracks *tracks, struct slice_key key) {
    key.allocation = key.cause = 0;
    tracks->keys.key_size = sizeof key;
    const uint32_t id = interner_add(&tracks->keys, &key);
    return map_ensure(&tracks->groups, id, sizeof(struct group));
}

/* Regions arrive in the order of their ends. One nests properly unless it starts inside an earlier
 * one. */
static bool nest(struct group *group, const struct slice *slice) {
    const struct interval *const earlier = group->outermost.items;
    size_t count = group->outermost.count;
    if (count > 0 && earlier[count - 1].end > slice->end)
        return false;
    while (count > 0 && earlier[count - 1].start >= slice->start)
        count--;
    if (count > 0 && earlier[count - 1].end > slice->start)
        return false;
    group->outermost.count = count;
    VECTOR_PUSH(&group->outermost, (struct interval){slice->start, slice->end});
    return true;
}

struct placement tracks_place(struct tracks *tracks, const struct slice *slice) {
    struct group *const group = group_of(tracks, slice->key);
    if (slice->key.kind == SEEN_MARK || (slice->key.kind == SEEN_REGION && nest(group, slice)))
        return (struct placement){slice->key.thread, false};
    for (size_t i = 0; i < group->tracks.count; i++) {
        if (group->tracks.items[i].end <= slice->start) {
            group->tracks.items[i].end = slice->end;
            return (struct placement){group->tracks.items[i].thread, false};
        }
    }
    const uint32_t thread = FIRST_TRACK + tracks->made++;
    VECTOR_PUSH(&group->tracks, (struct track){thread, slice->end});
    return (struct placement){thread, true};
}

static void group_destroy(void *context) {
    struct group *const group = context;
    free(group->outermost.items);
    free(group->tracks.items);
    free(group);
}

void tracks_finish(struct tracks *tracks) {
    interner_finish(&tracks->keys);
    map_finish_with(&tracks->groups, group_destroy);
    *tracks = (struct tracks){.made = tracks->made};
}
