/* The page's timeline: the traffic of all ranks, the lanes of the busiest, and a map for each of
 * the costliest allocations, from the process in which it moved most. */
#include "analyze/output/html/data.h"
#include "analyze/output/html/lanes.h"
#include "analyze/output/html/page_map.h"

#include <stdlib.h>

enum { MAPS_MAX = 200, FINDINGS_MAPPED = 20, MAPS_BYTES = 2500000, PAGE_BYTES = 4800000 };
enum { COUNTED, SAMPLED, SOURCE_COUNT };

static const enum metric plotted[] = {
    METRIC_HTOD_BYTES,   METRIC_DTOH_BYTES,       METRIC_DTOD_BYTES, METRIC_EVICTION_BYTES,
    METRIC_GPU_STALL_NS, METRIC_GPU_FAULT_GROUPS, METRIC_CPU_FAULTS};

/* Finds the process with the most weight, by its place in the replay; 0 where none has any. */
struct contest {
    uint32_t process, winner;
    uint64_t weight, best;
};

struct picture {
    struct contest contest;
    struct page_map *map;
    struct buffer json;
};

struct timeline {
    const struct report *report;
    const struct recording *recording;
    struct time_axis axis;
    uint64_t *series[METRIC_COUNT];
    struct contest busiest;
    uint32_t busiest_rank;
    struct lanes lanes;
    struct map rows; /* allocation -> its place in `pictures`, plus 1 */
    struct picture pictures[MAPS_MAX][SOURCE_COUNT];
};

static void add_weight(struct contest *contest, uint32_t process, uint64_t weight) {
    contest->weight = (contest->process == process ? contest->weight : 0) + weight;
    contest->process = process;
    if (contest->weight > contest->best) {
        contest->best = contest->weight;
        contest->winner = process;
    }
}

/* Shares an amount among the columns that an event overlaps, losing nothing to rounding. */
static void plot(struct timeline *timeline, enum metric metric, const struct observation *seen,
                 uint64_t amount) {
    const size_t last = last_column_of(&timeline->axis, seen);
    uint64_t given = 0;
    for (size_t i = column_at(&timeline->axis, seen->start); i < last; i++) {
        const uint64_t due = prorate(amount, timeline->axis.columns.items[i].end - seen->start,
                                     seen->end - seen->start);
        timeline->series[metric][i] += due - given;
        given = due;
    }
    timeline->series[metric][last] += amount - given;
}

static void plot_traffic(struct timeline *timeline, struct observation seen) {
    if (seen.kind == SEEN_MIGRATION) {
        plot(timeline, bytes_metric(seen.direction), &seen, seen.bytes);
        if (seen.cell.cause == UM_CAUSE_EVICTION + 1)
            plot(timeline, METRIC_EVICTION_BYTES, &seen, seen.bytes);
    } else if (seen.kind == SEEN_STALL) {
        plot(timeline, METRIC_GPU_STALL_NS, &seen, seen.stall_ns);
    } else {
        seen.end = seen.start;
        plot(timeline, seen.kind == SEEN_CPU_FAULT ? METRIC_CPU_FAULTS : METRIC_GPU_FAULT_GROUPS,
             &seen, 1);
    }
}

static struct picture *picture_for(struct timeline *timeline, const struct observation *seen) {
    const uint64_t row = map_get(&timeline->rows, seen->cell.allocation).number;
    return row && seen->kind != SEEN_STALL
               ? &timeline->pictures[row - 1][seen->kind == SEEN_RESIDENCY ? SAMPLED : COUNTED]
               : NULL;
}

static void plot_and_choose(struct timeline *timeline) {
    struct replay replay;
    replay_init(&replay, timeline->recording, timeline->report);
    for (struct observation seen; replay_next(&replay, &seen);) {
        add_weight(&timeline->busiest, replay.process_count, seen.bytes + 1);
        if (is_traffic(seen.kind))
            plot_traffic(timeline, seen);
        struct picture *const picture = picture_for(timeline, &seen);
        if (picture)
            add_weight(&picture->contest, replay.process_count, seen.bytes + 1);
    }
    replay_finish(&replay);
}

static void complete_maps(struct timeline *timeline) {
    for (size_t i = 0; i < timeline->rows.count * SOURCE_COUNT; i++) {
        struct picture *const picture = &timeline->pictures[i / SOURCE_COUNT][i % SOURCE_COUNT];
        if (picture->map)
            page_map_complete(picture->map, &picture->json);
        picture->map = NULL;
    }
}

static void draw_chosen(struct timeline *timeline) {
    struct replay replay;
    replay_init(&replay, timeline->recording, timeline->report);
    replay.gives_unselected = true;
    for (struct observation seen; replay_next(&replay, &seen);) {
        if (seen.kind == SEEN_PROCESS)
            complete_maps(timeline);
        if (replay.process_count == timeline->busiest.winner) {
            timeline->busiest_rank = seen.cell.rank;
            lanes_see(&timeline->lanes, &seen);
        }
        struct picture *const picture = picture_for(timeline, &seen);
        if (!picture || picture->contest.winner != replay.process_count)
            continue;
        if (!picture->map)
            picture->map = page_map_create(&replay, &timeline->axis, seen.cell.allocation,
                                           seen.kind == SEEN_RESIDENCY);
        page_map_see(picture->map, &replay, &seen);
    }
    complete_maps(timeline);
    replay_finish(&replay);
}

static void add_columns(struct buffer *out, const struct timeline *timeline) {
    const struct time_column *const columns = timeline->axis.columns.items;
    const size_t count = timeline->axis.columns.count;
    buffer_add(out, ",\"edges\":[");
    for (size_t i = 0; i <= count; i++) {
        add_separator(out);
        buffer_add_number(out, i < count ? columns[i].start : columns[count - 1].end);
    }
    buffer_add(out, "],\"idleColumns\":[");
    for (size_t i = 0; i < count; i++) {
        if (columns[i].is_idle) {
            add_separator(out);
            buffer_add_number(out, i);
        }
    }
    buffer_add(out, "],\"series\":{");
    for (size_t s = 0; s < COUNT_OF(plotted); s++) {
        if (!is_measured(&timeline->report->view.totals, plotted[s]))
            continue;
        add_separator(out);
        buffer_printf(out, "\"%s\":[", metric_name(plotted[s]));
        for (size_t i = 0; i < count; i++) {
            add_separator(out);
            buffer_add_number(out, timeline->series[plotted[s]][i]);
        }
        buffer_add(out, "]");
    }
    buffer_add(out, "}");
}

static void add_maps(struct buffer *out, struct timeline *timeline) {
    buffer_add(out, ",\"maps\":[");
    const size_t limit = MIN(out->size + MAPS_BYTES, PAGE_BYTES);
    for (size_t i = 0; i < timeline->rows.count * SOURCE_COUNT; i++) {
        struct buffer *const json = &timeline->pictures[i / SOURCE_COUNT][i % SOURCE_COUNT].json;
        if (json->size > 0 && out->size + json->size <= limit) {
            add_separator(out);
            buffer_add(out, json->data);
        }
        buffer_finish(json);
    }
    buffer_add(out, "]");
}

static void choose(struct timeline *timeline, uint32_t allocation) {
    if (allocation && !map_get(&timeline->rows, allocation).number)
        map_put_number(&timeline->rows, allocation, timeline->rows.count + 1);
}

static void choose_allocations(struct timeline *timeline, const struct view *view,
                               const struct findings *findings) {
    for (size_t i = 0; i < MIN(findings->all.count, FINDINGS_MAPPED); i++)
        choose(timeline, findings->all.items[i].allocation);
    for (size_t row = 0; row < view->rows.count && timeline->rows.count < MAPS_MAX; row++) {
        const uint32_t id = view_key(view, row).cell.allocation;
        const struct allocation *const key = profile_key(view->profile, TABLE_ALLOCATIONS, id);
        const struct metrics metrics = view_metrics(view, row);
        struct residency residency;
        if (key->kind != KIND_UNATTRIBUTED &&
            (!metrics_are_zero(&metrics) || residency_of(&timeline->report->facts, id, &residency)))
            choose(timeline, id);
    }
}

void add_timeline(struct buffer *out, const struct report *report, const struct view *allocations,
                  const struct findings *findings, const struct recording *recording) {
    struct timeline *const timeline = allocate(1, sizeof *timeline);
    timeline->report = report;
    timeline->recording = recording;
    timeline->lanes.axis = &timeline->axis;
    time_axis_init(&timeline->axis, recording, report);
    for (size_t s = 0; s < COUNT_OF(plotted); s++)
        timeline->series[plotted[s]] = allocate(timeline->axis.columns.count, sizeof(uint64_t));
    choose_allocations(timeline, allocations, findings);
    plot_and_choose(timeline);
    draw_chosen(timeline);

    add_columns(out, timeline);
    buffer_printf(out, ",\"laneRank\":%u", timeline->busiest_rank);
    add_lanes(out, &timeline->lanes, report);
    add_maps(out, timeline);

    for (size_t s = 0; s < COUNT_OF(plotted); s++)
        free(timeline->series[plotted[s]]);
    lanes_finish(&timeline->lanes);
    map_finish(&timeline->rows);
    time_axis_finish(&timeline->axis);
    free(timeline);
}
