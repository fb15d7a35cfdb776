#include "analyze/timeline/playback.h"

#include <stdlib.h>

void playback_init(struct playback *playback, const struct timeline *timeline,
                   const struct view *view) {
    const struct selection all = {view->profile, view->run, view->options.filters, {0}, {0}};
    *playback = (struct playback){.view = view,
                                  .events.spool = &timeline->events,
                                  .instances.spool = &timeline->instances,
                                  .code = all,
                                  .all = all};
    playback->code.filters.allocation = NULL;
    playback->code.filters.ranks = NULL; /* other ranks' logs were not read */
    struct observation first_process;
    spool_read(&playback->instances, &first_process);
}

void playback_finish(struct playback *playback) {
    spool_reader_finish(&playback->events);
    spool_reader_finish(&playback->instances);
    selection_finish(&playback->code);
    selection_finish(&playback->all);
    free(playback->lifetimes.items);
}

uint64_t playback_since_start(const struct playback *playback, uint64_t time) {
    return MIN(time - MIN(time, playback->process.start), TIMELINE_TIME_MAX);
}

static void begin_process(struct playback *playback, const struct observation *seen) {
    const struct filters *const filters = &playback->all.filters;
    const struct process *const key =
        profile_key(playback->view->profile, TABLE_PROCESSES, seen->process);
    playback->process = *seen;
    playback->process.cell.rank = key->rank;
    playback->process_count++;
    playback->to = MIN(playback_since_start(playback, seen->end), filters->to_ns);
    playback->from = MIN(filters->from_ns, playback->to);
    playback->lifetimes.count = 0;
    for (struct observation of;
         spool_read(&playback->instances, &of) && of.kind == SEEN_INSTANCE;) {
        while (playback->lifetimes.count <= of.instance)
            VECTOR_PUSH(&playback->lifetimes, (struct lifetime){0});
        of.cell.allocation = profile_settled_row(playback->view->profile, of.cell.allocation);
        if (selection_has_allocation(&playback->all, of.cell.allocation))
            playback->lifetimes.items[of.instance] =
                (struct lifetime){of.address, of.bytes, playback_since_start(playback, of.start),
                                  playback_since_start(playback, of.end), of.cell.allocation};
    }
}

/* Regions and kernels are the background of the traffic, so only their own filters apply to
 * them. */
static bool is_wanted(struct playback *playback, struct observation *seen) {
    playback->is_selected = true;
    if (seen->kind == SEEN_UNOWNED_COPY && !playback->gives_unowned_copies)
        return false;
    if (is_traffic(seen->kind) || seen->kind == SEEN_RESIDENCY || seen->kind == SEEN_IN_PLACE) {
        if (seen->instance < playback->lifetimes.count)
            seen->cell.allocation = playback->lifetimes.items[seen->instance].allocation;
        playback->is_selected =
            seen->kind == SEEN_RESIDENCY || selection_has(&playback->code, &seen->cell);
        return seen->cell.allocation != 0 && (playback->is_selected || playback->gives_unselected);
    }
    if (seen->kind == SEEN_PROCESS || seen->kind == SEEN_THREAD_NAME)
        return true;
    if (seen->end < playback->all.filters.from_ns || seen->start >= playback->all.filters.to_ns)
        return false;
    seen->start = MIN(MAX(seen->start, playback->from), playback->to);
    seen->end = MIN(MAX(seen->end, playback->from), playback->to);
    if (seen->kind == SEEN_REGION)
        return selection_has_region(&playback->code, seen->cell.region);
    return seen->kind == SEEN_MARK || selection_has(&playback->code, &seen->cell);
}

bool playback_next(struct playback *playback, struct observation *seen) {
    while (spool_read(&playback->events, seen)) {
        if (seen->kind == SEEN_PROCESS)
            begin_process(playback, seen);
        seen->cell.rank = playback->process.cell.rank;
        seen->start = playback_since_start(playback, seen->start);
        seen->end = MAX(seen->start, playback_since_start(playback, seen->end));
        if (is_wanted(playback, seen))
            return true;
    }
    return false;
}
