/* Each thread has a stack of open ranges, from which any range can be removed, as they need not
 * close in order. Threads are also kept in lists by how recently they were active. A thread with no
 * ranges of its own then finds those of the latest thread that has a start/end range open. */
#include "analyze/names/regions.h"

#include "analyze/model/notes.h"
#include "analyze/symbols/shorten.h"

#include <stdlib.h>
#include <string.h>

enum { NOTED_NAME_WIDTH = 60, UNCLOSED_NAMED = 8, THREADS_COMPARED = 256 };

struct open_range {
    uint64_t id; /* of a start/end range; else the domain */
    uint64_t start;
    uint32_t log_name;
    uint32_t shown_name;       /* 0 until it is needed */
    struct listed_name listed; /* zero until it is needed */
    struct nesting nesting;    /* up to and including this range */
    uint8_t kind;
    bool is_async;
    struct window_reading window;
};

struct open_ranges {
    VECTOR(struct open_range) all;
};

struct busy_link {
    struct thread_regions *earlier, *later;
    uint32_t ranges; /* how many put it on this list; 1 on ALIVE */
};

struct thread_regions {
    uint32_t thread;
    /* Most paths never have traffic, so a range's path and region are made only when asked for.
     * These count the ranges, from the outermost, for which they are up to date. */
    uint16_t with_path, with_region;
    struct open_ranges open;
    struct open_ranges labels; /* kept apart, so that unclosed regions cannot crowd them out */
    struct map too_deep;       /* by kind and domain: pushes past the limit, not yet popped */
    struct busy_link links[BUSY_LISTS];
};

static void unlist(struct regions *regions, struct thread_regions *thread, enum busy_list list) {
    const struct busy_link link = thread->links[list];
    *(link.later ? &link.later->links[list].earlier : &regions->latest_busy[list]) = link.earlier;
    if (link.earlier)
        link.earlier->links[list].later = link.later;
}

static void list_as_latest(struct regions *regions, struct thread_regions *thread,
                           enum busy_list list) {
    struct thread_regions *const earlier = regions->latest_busy[list];
    thread->links[list].earlier = earlier;
    thread->links[list].later = NULL;
    if (earlier)
        earlier->links[list].later = thread;
    regions->latest_busy[list] = thread;
}

static struct thread_regions *activate(struct regions *regions, uint32_t id) {
    struct thread_regions *thread = regions->latest;
    if (!thread || thread->thread != id)
        thread = map_get(&regions->threads, id).pointer;
    if (!thread) {
        thread = allocate(1, sizeof *thread);
        thread->thread = id;
        map_put_pointer(&regions->threads, id, thread);
    }
    for (enum busy_list list = 0; thread != regions->latest && list < BUSY_LISTS; list++) {
        if (thread->links[list].ranges > 0) {
            unlist(regions, thread, list);
            list_as_latest(regions, thread, list);
        }
    }
    if (thread->links[ALIVE].ranges == 0) {
        thread->links[ALIVE].ranges = 1;
        regions->live_threads++;
        list_as_latest(regions, thread, ALIVE);
    }
    return regions->latest = thread;
}

static uint32_t shown_name_of(const struct regions *regions, struct open_range *range) {
    if (range->shown_name == 0)
        range->shown_name = catalog_shown_region_name(regions->catalog, range->log_name);
    return range->shown_name;
}

static uint32_t path_inside(const struct regions *regions, uint32_t parent,
                            struct open_range *range) {
    if (range->listed.string == 0)
        range->listed = shortlist_region(regions->shortlist, range->log_name);
    return shortlist_path(regions->shortlist, parent, range->listed);
}

static uint32_t region_inside(const struct regions *regions, uint32_t parent,
                              struct open_range *range) {
    return regions->catalog->shown & DIMENSION(REGION)
               ? profile_add_region(regions->catalog->profile, parent,
                                    shown_name_of(regions, range))
               : 0;
}

/* The region of a thread's outermost `depth` ranges. */
static uint32_t region_to(const struct regions *regions, struct thread_regions *thread,
                          size_t depth) {
    struct open_range *const open = thread->open.all.items;
    for (size_t i = thread->with_region; i < depth; thread->with_region = (uint16_t)++i)
        open[i].nesting.region =
            region_inside(regions, i > 0 ? open[i - 1].nesting.region : 0, &open[i]);
    return open[depth - 1].nesting.region;
}

static struct nesting link_all(const struct regions *regions, struct thread_regions *thread) {
    const size_t depth = thread->open.all.count;
    struct open_range *const open = thread->open.all.items;
    for (size_t i = thread->with_path; i < depth; thread->with_path = (uint16_t)++i)
        open[i].nesting.path = path_inside(regions, i > 0 ? open[i - 1].nesting.path : 0, &open[i]);
    return (struct nesting){open[depth - 1].nesting.path, region_to(regions, thread, depth)};
}

static inline struct nesting nesting_of(const struct regions *regions,
                                        struct thread_regions *thread) {
    return thread && thread->open.all.count > 0 ? link_all(regions, thread) : (struct nesting){0};
}

static void remove_range(struct open_ranges *ranges, size_t index) {
    struct open_range *const range = &ranges->all.items[index];
    memmove(range, range + 1, (--ranges->all.count - index) * sizeof *range);
}

/* Starts with room for one range, as a program can have very many threads, most with only one. */
static void add_range(struct open_ranges *ranges, struct open_range range) {
    if (!ranges->all.items)
        ranges->all.items = allocate(ranges->all.capacity = 1, sizeof range);
    VECTOR_PUSH(&ranges->all, range);
}

static void open_range(struct regions *regions, struct thread_regions *thread,
                       struct open_range range) {
    range.window = regions->window;
    add_range(&thread->open, range);
    for (enum busy_list list = 0; list <= (range.is_async ? WITH_STARTED_RANGE : WITH_REGION);
         list++) {
        if (thread->links[list].ranges++ == 0)
            list_as_latest(regions, thread, list);
    }
}

static void close_range(struct regions *regions, struct thread_regions *thread, size_t index,
                        uint64_t time) {
    struct open_range *const range = &thread->open.all.items[index];
    if (regions->leave)
        regions->leave(regions->context,
                       &(struct left_region){region_to(regions, thread, index + 1), range->log_name,
                                             range->start, time, range->window});
    if (regions->observer)
        regions->observer->see(
            regions->observer->context,
            &(struct observation){.kind = SEEN_REGION,
                                  .start = range->start,
                                  .end = time,
                                  .cell.thread = thread->thread,
                                  .cell.region = region_to(regions, thread, index + 1),
                                  .name = shown_name_of(regions, range),
                                  .depth = (uint32_t)index});
    for (enum busy_list list = 0; list <= (range->is_async ? WITH_STARTED_RANGE : WITH_REGION);
         list++) {
        if (--thread->links[list].ranges == 0)
            unlist(regions, thread, list);
    }
    remove_range(&thread->open, index);
    thread->with_path = (uint16_t)MIN(thread->with_path, index);
    thread->with_region = (uint16_t)MIN(thread->with_region, index);
}

/* The depth of the innermost range that matches, or 0. */
static size_t depth_of(const struct open_ranges *ranges, struct open_range wanted) {
    size_t depth = ranges->all.count;
    for (; depth > 0; depth--) {
        const struct open_range *const range = &ranges->all.items[depth - 1];
        if (range->is_async == wanted.is_async && range->id == wanted.id &&
            range->kind == wanted.kind)
            break;
    }
    return depth;
}

static void push(struct regions *regions, const struct um_push *record, uint64_t time) {
    struct thread_regions *const thread = activate(regions, record->thread);
    const struct open_range range = {record->domain, time, record->name, .kind = record->kind};
    const uint64_t key = (uint64_t)record->kind << 32 | record->domain;
    const uint64_t too_deep = map_get(&thread->too_deep, key).number;
    if (record->kind == UM_RANGE_KOKKOS_KERNEL) {
        /* Only the innermost label counts, so the oldest is the one to lose. */
        if (thread->labels.all.count == REGION_DEPTH_MAX)
            remove_range(&thread->labels, 0);
        add_range(&thread->labels, range);
    } else if (too_deep > 0 || thread->open.all.count == REGION_DEPTH_MAX) {
        map_put_number(&thread->too_deep, key, too_deep + 1);
        regions->too_deep++;
    } else {
        open_range(regions, thread, range);
    }
}

static void pop(struct regions *regions, const struct um_pop *record, uint64_t time) {
    struct thread_regions *const thread = activate(regions, record->thread);
    const uint64_t key = (uint64_t)record->kind << 32 | record->domain;
    const uint64_t too_deep = map_get(&thread->too_deep, key).number;
    if (too_deep > 0) {
        map_put_number(&thread->too_deep, key, too_deep - 1);
        return;
    }
    const bool is_label = record->kind == UM_RANGE_KOKKOS_KERNEL;
    const size_t depth = depth_of(is_label ? &thread->labels : &thread->open,
                                  (struct open_range){record->domain, .kind = record->kind});
    if (depth == 0)
        regions->unmatched_ends++;
    else if (is_label)
        remove_range(&thread->labels, depth - 1);
    else
        close_range(regions, thread, depth - 1, time);
}

static void start(struct regions *regions, const struct um_range_start *record, uint64_t time) {
    struct thread_regions *const thread = activate(regions, record->thread);
    if (thread->open.all.count == REGION_DEPTH_MAX) {
        regions->too_deep++;
        return;
    }
    open_range(regions, thread,
               (struct open_range){record->id, time, record->name, .is_async = true});
    map_put_pointer(&regions->starters, record->id, thread);
}

static void end(struct regions *regions, uint64_t id, uint64_t time) {
    struct thread_regions *const thread = map_get(&regions->starters, id).pointer;
    map_remove(&regions->starters, id);
    const size_t depth =
        thread ? depth_of(&thread->open, (struct open_range){id, .is_async = true}) : 0;
    if (depth > 0)
        close_range(regions, thread, depth - 1, time);
    else
        regions->unmatched_ends += regions->too_deep == 0;
}

static void end_thread(struct regions *regions, uint32_t id) {
    struct thread_regions *const thread = activate(regions, id);
    thread->links[ALIVE].ranges = 0;
    regions->live_threads--;
    unlist(regions, thread, ALIVE);
}

void regions_apply(struct regions *regions, const struct um_event *event) {
    switch (event->type) {
    case UM_EVENT_PUSH:
        push(regions, &event->push, event->time);
        break;
    case UM_EVENT_POP:
        pop(regions, &event->pop, event->time);
        break;
    case UM_EVENT_RANGE_START:
        start(regions, &event->range_start, event->time);
        break;
    case UM_EVENT_RANGE_END:
        end(regions, event->range_end.id, event->time);
        break;
    case UM_EVENT_THREAD_END:
        end_thread(regions, event->thread_end.thread);
        break;
    default:
        if (regions->observer)
            regions->observer->see(
                regions->observer->context,
                &(struct observation){.kind = SEEN_MARK,
                                      .start = event->time,
                                      .cell.thread = event->mark.thread,
                                      .name = catalog_string(regions->catalog, event->mark.name)});
    }
}

void regions_see_caller(struct regions *regions, uint32_t thread) {
    activate(regions, thread);
}

struct place regions_of_caller(struct regions *regions, uint32_t thread) {
    struct thread_regions *const own = activate(regions, thread);
    const size_t labels = own->labels.all.count;
    struct place place = {thread, nesting_of(regions, own),
                          labels ? own->labels.all.items[labels - 1].log_name : 0, false};
    const struct thread_regions *const other =
        own->open.all.count == 0 ? regions->latest_busy[WITH_STARTED_RANGE] : NULL;
    for (size_t i = 0; other && i < other->open.all.count; i++) {
        struct open_range *const range = &other->open.all.items[i];
        if (range->is_async)
            place.nesting = (struct nesting){path_inside(regions, place.nesting.path, range),
                                             region_inside(regions, place.nesting.region, range)};
    }
    return place;
}

bool regions_know_thread(const struct regions *regions, uint32_t thread) {
    return map_get(&regions->threads, thread).pointer || map_get(&regions->workers, thread).number;
}

void regions_add_faulting_thread(struct regions *regions, uint32_t thread, bool is_worker) {
    if (is_worker)
        map_put_number(&regions->workers, thread, true);
    else
        activate(regions, thread);
}

static bool has_same_ranges(const struct thread_regions *a, const struct thread_regions *b) {
    if (a->open.all.count != b->open.all.count)
        return false;
    for (size_t i = 0; i < a->open.all.count; i++) {
        if (a->open.all.items[i].log_name != b->open.all.items[i].log_name)
            return false;
    }
    return true;
}

/* The regions that all live threads are in, since any of them may be the one that faulted. */
static struct nesting shared_nesting(const struct regions *regions) {
    struct thread_regions *const first = regions->latest_busy[ALIVE];
    if (regions->live_threads > THREADS_COMPARED)
        return (struct nesting){0};
    for (const struct thread_regions *other = first;
         other && (other = other->links[ALIVE].earlier);) {
        if (!has_same_ranges(first, other))
            return (struct nesting){0};
    }
    return nesting_of(regions, first);
}

struct place regions_of_fault(struct regions *regions, uint32_t thread) {
    struct thread_regions *const own = thread ? map_get(&regions->threads, thread).pointer : NULL;
    if (own)
        return (struct place){thread, nesting_of(regions, own), 0, false};
    if (thread == 0 && regions->live_threads == 1 && regions->workers.count == 0)
        thread = regions->latest_busy[ALIVE]->thread;
    return (struct place){thread, shared_nesting(regions), 0, false};
}

static void thread_destroy(void *pointer) {
    struct thread_regions *const thread = pointer;
    free(thread->open.all.items);
    free(thread->labels.all.items);
    map_finish(&thread->too_deep);
    free(thread);
}

/* Returns false where there is no room for another name among those `noted`. */
static bool note_unclosed(const struct regions *regions, struct interner *noted,
                          const struct open_range *range) {
    const char *const name = catalog_region_name(regions->catalog, range->log_name);
    if (interner_count(noted) == UNCLOSED_NAMED)
        return interner_find(noted, name) != 0;
    interner_add(noted, name);
    struct buffer text = {0};
    buffer_add(&text, "Region \"");
    buffer_add_short(&text, name, NOTED_NAME_WIDTH);
    buffer_add(&text, "\" was never closed, so it lasts to the end of the run.");
    catalog_note(regions->catalog, NOTE_UNBALANCED_REGIONS, text.data, 0, NULL);
    buffer_finish(&text);
    return true;
}

void regions_close(struct regions *regions, uint64_t time, bool is_whole_log) {
    struct interner noted = {0};
    uint64_t unnamed = 0;
    for (struct thread_regions *thread; (thread = regions->latest_busy[WITH_REGION]);) {
        unnamed += is_whole_log && !note_unclosed(regions, &noted, &thread->open.all.items[0]);
        while (thread->open.all.count > 0)
            close_range(regions, thread, thread->open.all.count - 1, time);
    }
    interner_finish(&noted);
    if (unnamed > 0)
        catalog_note(regions->catalog, NOTE_UNBALANCED_REGIONS,
                     "Regions of other names were never closed either.", unnamed, "threads");
    if (regions->unmatched_ends > 0)
        catalog_note(regions->catalog, NOTE_UNBALANCED_REGIONS,
                     "Pops or ends that had no open region were ignored.", regions->unmatched_ends,
                     "pops");
    if (regions->too_deep > 0)
        catalog_note(regions->catalog, NOTE_UNBALANCED_REGIONS,
                     "Regions nested past the limit of 512 count as the one around them; is a pop "
                     "missing?",
                     regions->too_deep, "regions");
}

void regions_finish(struct regions *regions) {
    map_finish_with(&regions->threads, thread_destroy);
    map_finish(&regions->starters);
    map_finish(&regions->workers);
}
