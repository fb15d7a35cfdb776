#include "analyze/output/html/timeline_data.h"

#include "analyze/output/html/lanes.h"
#include "analyze/output/html/page_map.h"
#include "analyze/output/html/step_chart.h"
#include "analyze/output/html/strings.h"

#include <stdlib.h>

enum { MAPS_MAX = 200, FINDINGS_MAPPED = 20, MAPS_BYTES = 2500000, PAGE_BYTES = 4800000 };
enum { COUNTED, SAMPLED, SOURCE_COUNT };

static const enum metric plotted[] = {
    METRIC_HTOD_BYTES,   METRIC_DTOH_BYTES,       METRIC_DTOD_BYTES, METRIC_EVICTION_BYTES,
    METRIC_GPU_STALL_NS, METRIC_GPU_FAULT_GROUPS, METRIC_CPU_FAULTS};

/* Finds the process with the most weight, by its place in the playback; 0 where none has any. */
struct contest {
    uint32_t process, winner;
    uint64_t weight, best;
};

struct picture {
    struct contest contest;
    struct page_map *map;
    struct json json;
};

struct drawing {
    const struct report *report;
    const struct timeline *timeline;
    struct time_axis axis;
    uint64_t *series[METRIC_COUNT];
    struct contest busiest;
    uint32_t busiest_rank;
    struct lanes lanes;
    struct step_chart steps;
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
static void plot(struct drawing *drawing, enum metric metric, const struct observation *seen,
                 uint64_t amount) {
    const size_t last = last_column_of(&drawing->axis, seen);
    uint64_t given = 0;
    for (size_t i = column_at(&drawing->axis, seen->start); i < last; i++) {
        const uint64_t due = prorate(amount, drawing->axis.columns.items[i].end - seen->start,
                                     seen->end - seen->start);
        drawing->series[metric][i] += due - given;
        given = due;
    }
    drawing->series[metric][last] += amount - given;
}

static void plot_traffic(struct drawing *drawing, struct observation seen) {
    if (seen.kind == SEEN_MIGRATION) {
        plot(drawing, bytes_metric(seen.direction), &seen, seen.bytes);
        if (seen.cell.cause == UM_CAUSE_EVICTION + 1)
            plot(drawing, METRIC_EVICTION_BYTES, &seen, seen.bytes);
    } else if (seen.kind == SEEN_STALL) {
        plot(drawing, METRIC_GPU_STALL_NS, &seen, seen.stall_ns);
    } else {
        seen.end = seen.start;
        plot(drawing, seen.kind == SEEN_CPU_FAULT ? METRIC_CPU_FAULTS : METRIC_GPU_FAULT_GROUPS,
             &seen, 1);
    }
}

static struct picture *picture_for(struct drawing *drawing, const struct observation *seen) {
    const uint64_t row = map_get(&drawing->rows, seen->cell.allocation).number;
    return row && seen->kind != SEEN_STALL
               ? &drawing->pictures[row - 1][seen->kind == SEEN_RESIDENCY ? SAMPLED : COUNTED]
               : NULL;
}

static void plot_and_choose(struct drawing *drawing) {
    struct playback playback;
    playback_init(&playback, drawing->timeline, &drawing->report->view);
    playback.gives_unowned_copies = true;
    for (struct observation seen; playback_next(&playback, &seen);) {
        step_chart_see(&drawing->steps, drawing->timeline, &playback, &seen);
        if (seen.kind == SEEN_UNOWNED_COPY)
            continue;
        add_weight(&drawing->busiest, playback.process_count, seen.bytes + 1);
        if (is_traffic(seen.kind))
            plot_traffic(drawing, seen);
        struct picture *const picture = picture_for(drawing, &seen);
        if (picture)
            add_weight(&picture->contest, playback.process_count, seen.bytes + 1);
    }
    playback_finish(&playback);
}

static void complete_maps(struct drawing *drawing) {
    for (size_t i = 0; i < drawing->rows.count * SOURCE_COUNT; i++) {
        struct picture *const picture = &drawing->pictures[i / SOURCE_COUNT][i % SOURCE_COUNT];
        if (picture->map)
            page_map_complete(picture->map, &picture->json);
        picture->map = NULL;
    }
}

static void draw_chosen(struct drawing *drawing) {
    struct playback playback;
    playback_init(&playback, drawing->timeline, &drawing->report->view);
    playback.gives_unselected = true;
    for (struct observation seen; playback_next(&playback, &seen);) {
        if (seen.kind == SEEN_PROCESS)
            complete_maps(drawing);
        if (playback.process_count == drawing->busiest.winner) {
            drawing->busiest_rank = seen.cell.rank;
            lanes_see(&drawing->lanes, &seen);
        }
        struct picture *const picture = picture_for(drawing, &seen);
        if (!picture || picture->contest.winner != playback.process_count)
            continue;
        if (!picture->map)
            picture->map = page_map_create(&playback, &drawing->axis, seen.cell.allocation,
                                           seen.kind == SEEN_RESIDENCY);
        page_map_see(picture->map, &playback, &seen);
    }
    complete_maps(drawing);
    playback_finish(&playback);
}

static void add_columns(struct json *out, const struct drawing *drawing) {
    const struct time_column *const columns = drawing->axis.columns.items;
    const size_t count = drawing->axis.columns.count;
    json_open_array(out, "edges");
    for (size_t i = 0; i <= count; i++)
        json_number(out, NULL, i < count ? columns[i].start : columns[count - 1].end);
    json_close_array(out);
    json_open_array(out, "idleColumns");
    for (size_t i = 0; i < count; i++) {
        if (columns[i].is_idle)
            json_number(out, NULL, i);
    }
    json_close_array(out);
    json_open_object(out, "series");
    for (size_t s = 0; s < COUNT_OF(plotted); s++) {
        if (!is_measured(&drawing->report->view.totals, plotted[s]))
            continue;
        json_open_array(out, metric_name(plotted[s]));
        for (size_t i = 0; i < count; i++)
            json_number(out, NULL, drawing->series[plotted[s]][i]);
        json_close_array(out);
    }
    json_close_object(out);
}

static void add_maps(struct json *out, struct drawing *drawing) {
    json_open_array(out, "maps");
    const size_t limit = MIN(out->text.size + MAPS_BYTES, PAGE_BYTES);
    for (size_t i = 0; i < drawing->rows.count * SOURCE_COUNT; i++) {
        struct buffer *const json =
            &drawing->pictures[i / SOURCE_COUNT][i % SOURCE_COUNT].json.text;
        if (json->size > 0 && out->text.size + json->size <= limit)
            buffer_add(json_value(out, NULL), json->data);
        buffer_finish(json);
    }
    json_close_array(out);
}

static void choose(struct drawing *drawing, uint32_t allocation) {
    if (allocation && !map_get(&drawing->rows, allocation).number)
        map_put_number(&drawing->rows, allocation, drawing->rows.count + 1);
}

static void choose_allocations(struct drawing *drawing, const struct view *view,
                               const struct findings *findings) {
    for (size_t i = 0; i < MIN(findings->all.count, FINDINGS_MAPPED); i++)
        choose(drawing, findings->all.items[i].allocation);
    for (size_t row = 0; row < view->rows.count && drawing->rows.count < MAPS_MAX; row++) {
        const uint32_t id = view_key(view, row).cell.allocation;
        const struct allocation *const key = profile_key(view->profile, TABLE_ALLOCATIONS, id);
        const struct metrics metrics = view_metrics(view, row);
        struct residency residency;
        if (key->kind != KIND_UNATTRIBUTED &&
            (metrics_have_traffic(&metrics) ||
             residency_of(&drawing->report->facts, id, &residency)))
            choose(drawing, id);
    }
}

void add_timeline(struct json *out, const struct report *report, const struct view *allocations,
                  const struct findings *findings, const struct timeline *timeline) {
    struct drawing *const drawing = allocate(1, sizeof *drawing);
    drawing->report = report;
    drawing->timeline = timeline;
    drawing->lanes.axis = &drawing->axis;
    drawing->steps.runs.spool = &timeline->runs;
    time_axis_init(&drawing->axis, timeline, report);
    for (size_t s = 0; s < COUNT_OF(plotted); s++)
        drawing->series[plotted[s]] = allocate(drawing->axis.columns.count, sizeof(uint64_t));
    choose_allocations(drawing, allocations, findings);
    plot_and_choose(drawing);
    draw_chosen(drawing);

    add_columns(out, drawing);
    json_number(out, "laneRank", drawing->busiest_rank);
    add_lanes(out, &drawing->lanes, report);
    add_step_chart(out, &drawing->steps, &report->view);
    add_maps(out, drawing);

    for (size_t s = 0; s < COUNT_OF(plotted); s++)
        free(drawing->series[plotted[s]]);
    lanes_finish(&drawing->lanes);
    step_chart_finish(&drawing->steps);
    map_finish(&drawing->rows);
    time_axis_finish(&drawing->axis);
    free(drawing);
}
