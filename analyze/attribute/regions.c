#include "analyze/attribute/regions.h"

#include "analyze/base/buffer.h"
#include "analyze/model/notes.h"
#include "analyze/symbols/shorten.h"

#include <stdlib.h>
#include <string.h>

enum { NOTED_NAME_WIDTH = 60 };

static struct thread_regions *activate(struct regions *regions, uint32_t id, uint64_t time) {
    struct thread_regions *thread = regions->latest;
    if (!thread || thread->thread != id)
        thread = map_get(&regions->threads, id).pointer;
    if (!thread) {
        thread = allocate(1, sizeof *thread);
        thread->thread = id;
        map_put_pointer(&regions->threads, id, thread);
    }
    thread->last_seen = time;
    return regions->latest = thread;
}

static struct place place_of(const struct thread_regions *thread) {
    if (!thread || thread->open.count == 0)
        return (struct place){.thread = thread ? thread->thread : 0};
    const struct open_range *const top = &thread->open.items[thread->open.count - 1];
    return (struct place){thread->thread, top->region, top->label};
}

static uint32_t child_region(const struct regions *regions, uint32_t parent, uint32_t name) {
    return profile_add(regions->catalog->profile, TABLE_REGIONS, &(struct region){parent, name},
                       NULL);
}

/* Ranges need not close in order, so the paths above one that closes are made again. */
static void link_from(const struct regions *regions, struct thread_regions *thread, size_t index) {
    for (; index < thread->open.count; index++) {
        struct open_range *const range = &thread->open.items[index];
        const uint32_t parent = index > 0 ? range[-1].region : 0;
        const bool is_label = range->kind == UM_RANGE_KOKKOS_KERNEL;
        range->region = is_label ? parent : child_region(regions, parent, range->name);
        range->label = is_label ? range->name : index > 0 ? range[-1].label : 0;
    }
}

static bool open_range(struct regions *regions, struct thread_regions *thread,
                       struct open_range range) {
    if (thread->open.count == REGION_DEPTH_MAX) {
        regions->too_deep++;
        return false;
    }
    if (range.name == 0 && range.kind != UM_RANGE_KOKKOS_KERNEL)
        range.name = profile_add_string(regions->catalog->profile, "(unnamed)");
    if (thread->open.count == 0)
        VECTOR_PUSH(&regions->busy, thread);
    VECTOR_PUSH(&thread->open, range);
    link_from(regions, thread, thread->open.count - 1);
    return true;
}

static void close_range(struct regions *regions, struct thread_regions *thread, size_t index,
                        uint64_t time) {
    struct open_range *const range = &thread->open.items[index];
    if (regions->observer && range->kind != UM_RANGE_KOKKOS_KERNEL)
        regions->observer->see(regions->observer->context,
                               &(struct observation){.kind = SEEN_REGION,
                                                     .start = range->start,
                                                     .end = time,
                                                     .cell.thread = thread->thread,
                                                     .cell.region = range->region,
                                                     .name = range->name,
                                                     .depth = (uint32_t)index,
                                                     .is_async = range->is_async});
    memmove(range, range + 1, (--thread->open.count - index) * sizeof *range);
    link_from(regions, thread, index);
    for (size_t i = 0; thread->open.count == 0 && i < regions->busy.count; i++) {
        if (regions->busy.items[i] == thread)
            regions->busy.items[i] = regions->busy.items[--regions->busy.count];
    }
}

static bool close_matching(struct regions *regions, struct thread_regions *thread,
                           struct open_range wanted, uint64_t time) {
    for (size_t i = thread ? thread->open.count : 0; i-- > 0;) {
        const struct open_range *const range = &thread->open.items[i];
        if (range->is_async == wanted.is_async && range->id == wanted.id &&
            (range->is_async || range->kind == wanted.kind)) {
            close_range(regions, thread, i, time);
            return true;
        }
    }
    return false;
}

void regions_apply(struct regions *regions, const struct um_event *event) {
    const struct catalog *const catalog = regions->catalog;
    struct thread_regions *thread;
    switch (event->type) {
    case UM_EVENT_PUSH:
        thread = activate(regions, event->push.thread, event->time);
        thread->too_deep +=
            !open_range(regions, thread,
                        (struct open_range){.id = event->push.domain,
                                            .start = event->time,
                                            .name = catalog_string(catalog, event->push.name),
                                            .kind = event->push.kind});
        break;
    case UM_EVENT_POP:
        thread = activate(regions, event->pop.thread, event->time);
        if (thread->too_deep > 0)
            thread->too_deep--;
        else
            regions->unmatched_ends += !close_matching(
                regions, thread,
                (struct open_range){.id = event->pop.domain, .kind = event->pop.kind}, event->time);
        break;
    case UM_EVENT_RANGE_START:
        thread = activate(regions, event->range_start.thread, event->time);
        if (open_range(regions, thread,
                       (struct open_range){.id = event->range_start.id,
                                           .start = event->time,
                                           .name = catalog_string(catalog, event->range_start.name),
                                           .is_async = true}))
            map_put_pointer(&regions->starters, event->range_start.id, thread);
        break;
    case UM_EVENT_RANGE_END:
        thread = map_get(&regions->starters, event->range_end.id).pointer;
        map_remove(&regions->starters, event->range_end.id);
        if (!close_matching(regions, thread,
                            (struct open_range){.id = event->range_end.id, .is_async = true},
                            event->time))
            regions->unmatched_ends += regions->too_deep == 0;
        break;
    default:
        if (regions->observer)
            regions->observer->see(
                regions->observer->context,
                &(struct observation){.kind = SEEN_MARK,
                                      .start = event->time,
                                      .cell.thread = event->mark.thread,
                                      .name = catalog_string(catalog, event->mark.name)});
    }
}

static bool has_async_range(const struct thread_regions *thread) {
    for (size_t i = 0; i < thread->open.count; i++) {
        if (thread->open.items[i].is_async)
            return true;
    }
    return false;
}

static const struct thread_regions *latest_busy(const struct regions *regions, bool needs_async) {
    const struct thread_regions *latest = NULL;
    for (size_t i = 0; i < regions->busy.count; i++) {
        const struct thread_regions *const thread = regions->busy.items[i];
        if (place_of(thread).region != 0 && (!latest || thread->last_seen > latest->last_seen) &&
            (!needs_async || has_async_range(thread)))
            latest = thread;
    }
    return latest;
}

struct place regions_of_caller(struct regions *regions, uint32_t thread, uint64_t time) {
    struct place place = place_of(activate(regions, thread, time));
    const struct thread_regions *const other =
        place.region == 0 && regions->starters.count > 0 ? latest_busy(regions, true) : NULL;
    for (size_t i = 0; other && i < other->open.count; i++) {
        if (other->open.items[i].is_async)
            place.region = child_region(regions, place.region, other->open.items[i].name);
    }
    return place;
}

/* A thread inside a range is the likelier to be at work, unless it has been silent far longer. */
static bool is_left_behind(const struct thread_regions *busy, const struct thread_regions *latest,
                           uint64_t time) {
    const uint64_t margin_ns = 5000000;
    return latest->last_seen - busy->last_seen > time - latest->last_seen + margin_ns;
}

uint32_t regions_of_fault(const struct regions *regions, uint32_t *thread, uint64_t time) {
    const struct thread_regions *found =
        *thread ? map_get(&regions->threads, *thread).pointer : NULL;
    if (!found) {
        const struct thread_regions *const busy = latest_busy(regions, false);
        const bool takes_busy =
            busy && (*thread != 0 || !is_left_behind(busy, regions->latest, time));
        found = takes_busy ? busy : regions->latest;
    }
    if (*thread == 0 && found)
        *thread = found->thread;
    return place_of(found).region;
}

static void thread_destroy(void *thread) {
    free(((struct thread_regions *)thread)->open.items);
    free(thread);
}

static void note_unclosed(const struct regions *regions, const struct open_range *range) {
    struct buffer text = {0};
    buffer_add(&text, "Region \"");
    buffer_add_short(&text, profile_string(regions->catalog->profile, range->name),
                     NOTED_NAME_WIDTH);
    buffer_add(&text, "\" was never closed, so it lasts to the end of the run.");
    catalog_note(regions->catalog, NOTE_UNBALANCED_REGIONS, text.data, 0, NULL);
    buffer_finish(&text);
}

void regions_close(struct regions *regions, uint64_t time, bool is_whole_log) {
    while (regions->busy.count > 0) {
        struct thread_regions *const thread = regions->busy.items[0];
        if (is_whole_log && thread->open.items[0].kind != UM_RANGE_KOKKOS_KERNEL)
            note_unclosed(regions, &thread->open.items[0]);
        while (thread->open.count > 0)
            close_range(regions, thread, thread->open.count - 1, time);
    }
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
    free(regions->busy.items);
}
