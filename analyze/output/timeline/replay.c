#include "analyze/output/timeline/replay.h"

#include <stdlib.h>

static void record(void *context, const struct observation *seen) {
    struct recording *const recording = context;
    if (seen->kind == SEEN_PROCESS || seen->kind == SEEN_INSTANCE)
        spool_add(&recording->instances, seen);
    if (seen->kind != SEEN_INSTANCE)
        spool_add(&recording->events, seen);
}

struct observer recording_create(const struct profile *profile,
                                 const struct view_options *options) {
    (void)profile;
    (void)options;
    return (struct observer){record, allocate(1, sizeof(struct recording))};
}

void recording_destroy(void *context) {
    struct recording *const recording = context;
    spool_finish(&recording->events);
    spool_finish(&recording->instances);
    free(recording);
}

void replay_init(struct replay *replay, const struct recording *recording,
                 const struct report *report) {
    const struct selection all = {
        report->profile, &report->run, report->view.options.filters, {0}, {0}};
    *replay = (struct replay){.report = report,
                              .events.spool = &recording->events,
                              .instances.spool = &recording->instances,
                              .code = all,
                              .all = all};
    replay->code.filters.allocation = NULL;
    replay->code.filters.ranks = NULL; /* other ranks' logs were not read */
    struct observation first_process;
    spool_read(&replay->instances, &first_process);
}

void replay_finish(struct replay *replay) {
    spool_reader_finish(&replay->events);
    spool_reader_finish(&replay->instances);
    selection_finish(&replay->code);
    selection_finish(&replay->all);
    free(replay->lifetimes.items);
}

static uint64_t since_start(const struct replay *replay, uint64_t time) {
    return MIN(time - MIN(time, replay->process.start), REPLAY_TIME_MAX);
}

static void begin_process(struct replay *replay, const struct observation *seen) {
    const struct filters *const filters = &replay->all.filters;
    const struct process *const key =
        profile_key(replay->report->profile, TABLE_PROCESSES, seen->process);
    replay->process = *seen;
    replay->process.cell.rank = key->rank;
    replay->process_count++;
    replay->to = MIN(since_start(replay, seen->end), filters->to_ns);
    replay->from = MIN(filters->from_ns, replay->to);
    replay->lifetimes.count = 0;
    for (struct observation of; spool_read(&replay->instances, &of) && of.kind == SEEN_INSTANCE;) {
        while (replay->lifetimes.count <= of.instance)
            VECTOR_PUSH(&replay->lifetimes, (struct lifetime){0});
        of.cell.allocation = profile_settled_row(replay->report->profile, of.cell.allocation);
        if (selection_has_allocation(&replay->all, of.cell.allocation))
            replay->lifetimes.items[of.instance] =
                (struct lifetime){of.address, of.bytes, since_start(replay, of.start),
                                  since_start(replay, of.end), of.cell.allocation};
    }
}

/* Regions and kernels are the setting of the traffic, so only their own filters apply to them. */
static bool is_wanted(struct replay *replay, struct observation *seen) {
    replay->is_selected = true;
    if (is_traffic(seen->kind) || seen->kind == SEEN_RESIDENCY) {
        if (seen->instance < replay->lifetimes.count)
            seen->cell.allocation = replay->lifetimes.items[seen->instance].allocation;
        replay->is_selected =
            seen->kind == SEEN_RESIDENCY || selection_has(&replay->code, &seen->cell);
        return seen->cell.allocation != 0 && (replay->is_selected || replay->gives_unselected);
    }
    if (seen->kind == SEEN_PROCESS || seen->kind == SEEN_THREAD_NAME)
        return true;
    if (seen->end < replay->all.filters.from_ns || seen->start >= replay->all.filters.to_ns)
        return false;
    seen->start = MIN(MAX(seen->start, replay->from), replay->to);
    seen->end = MIN(MAX(seen->end, replay->from), replay->to);
    if (seen->kind == SEEN_REGION)
        return selection_has_region(&replay->code, seen->cell.region);
    return seen->kind == SEEN_MARK || selection_has(&replay->code, &seen->cell);
}

bool replay_next(struct replay *replay, struct observation *seen) {
    while (spool_read(&replay->events, seen)) {
        if (seen->kind == SEEN_PROCESS)
            begin_process(replay, seen);
        seen->cell.rank = replay->process.cell.rank;
        seen->start = since_start(replay, seen->start);
        seen->end = MAX(seen->start, since_start(replay, seen->end));
        if (is_wanted(replay, seen))
            return true;
    }
    return false;
}
