#include "analyze/output/html/lanes.h"

#include "analyze/output/html/strings.h"

#include <stdlib.h>

enum { REGION_LANES = 10, GPU_LANES = 8, DEPTH_MAX = 6, NAMES_BYTES = 150000, NAME_WIDTH = 80 };

struct span {
    uint64_t start, end;
    uint64_t serial; /* 0 in an empty column */
    uint64_t overlap;
    uint32_t name;
    uint32_t starts; /* how many began in the column */
};

struct lane {
    enum observation_kind kind;
    uint32_t owner; /* a thread or a device */
    uint32_t depth;
    uint64_t count;
    struct span *columns;
};

static struct lane *lane_for(struct lanes *lanes, const struct observation *seen) {
    const uint32_t owner = seen->kind == SEEN_REGION ? seen->cell.thread : seen->cell.device;
    size_t of_kind = 0;
    for (size_t i = 0; i < lanes->all.count; i++) {
        struct lane *const lane = lanes->all.items[i];
        if (lane->kind == seen->kind && lane->owner == owner && lane->depth == seen->depth)
            return lane;
        of_kind += lane->kind == seen->kind;
    }
    if (of_kind == (seen->kind == SEEN_REGION ? REGION_LANES : GPU_LANES) ||
        seen->depth >= DEPTH_MAX)
        return NULL;
    struct lane *const lane = allocate(1, sizeof *lane);
    *lane = (struct lane){seen->kind, owner, seen->depth, 0,
                          allocate(lanes->axis->columns.count, sizeof *lane->columns)};
    VECTOR_PUSH(&lanes->all, lane);
    return lane;
}

void lanes_see(struct lanes *lanes, const struct observation *seen) {
    if (seen->kind == SEEN_THREAD_NAME)
        map_put_number(&lanes->thread_names, seen->cell.thread, seen->name);
    if (seen->kind != SEEN_REGION && seen->kind != SEEN_OPERATION && seen->kind != SEEN_MARK)
        return;
    struct lane *const lane = lane_for(lanes, seen);
    lanes->events_left_out += !lane;
    if (!lane)
        return;
    const size_t first = column_at(lanes->axis, seen->start);
    const size_t last = last_column_of(lanes->axis, seen);
    lane->count++;
    lane->columns[first].starts++;
    for (size_t i = first; i <= last; i++) {
        const struct time_column *const column = &lanes->axis->columns.items[i];
        const uint64_t start = MAX(seen->start, column->start);
        const uint64_t overlap = MAX(MIN(seen->end, column->end), start) - start;
        struct span *const span = &lane->columns[i];
        if (span->serial == 0 || overlap > span->overlap)
            *span = (struct span){seen->start,
                                  seen->end,
                                  lane->count,
                                  overlap,
                                  seen->name ? seen->name : seen->cell.kernel,
                                  span->starts};
    }
}

static uint32_t owner_shown(const struct lane *lane, const struct run *run) {
    return lane->kind == SEEN_REGION ? lane->owner : run->device_numbers[lane->owner];
}

static int compare_lanes(const void *left, const void *right, void *run) {
    const struct lane *const a = *(struct lane *const *)left;
    const struct lane *const b = *(struct lane *const *)right;
    const uint32_t a_owner = owner_shown(a, run), b_owner = owner_shown(b, run);
    return a->kind != b->kind   ? COMPARE(a->kind, b->kind)
           : a_owner != b_owner ? COMPARE(a_owner, b_owner)
                                : COMPARE(a->depth, b->depth);
}

struct names {
    const struct profile *profile;
    struct map positions;
    struct json json;
    size_t limit; /* of its text */
};

static uint64_t position_of(struct names *names, uint32_t name) {
    if (name && !map_get(&names->positions, name).number && names->json.text.size < names->limit) {
        map_put_number(&names->positions, name, names->positions.count + 1);
        add_short_string(&names->json, NULL, profile_string(names->profile, name), NAME_WIDTH);
    }
    return map_get(&names->positions, name).number;
}

static void add_spans(struct json *out, const struct lane *lane, const struct time_axis *axis,
                      struct names *names) {
    const struct span *const spans = lane->columns;
    for (size_t first = 0, next; first < axis->columns.count; first = next) {
        uint64_t others = spans[first].starts;
        for (next = first + 1;
             next < axis->columns.count && spans[next].serial == spans[first].serial; next++)
            others += spans[next].starts;
        if (spans[first].serial == 0)
            continue;
        others -= others > 0 && column_at(axis, spans[first].start) >= first;
        json_open_array(out, NULL);
        json_number(out, NULL, spans[first].start);
        json_number(out, NULL, spans[first].end - spans[first].start);
        json_number(out, NULL, position_of(names, spans[first].name));
        json_number(out, NULL, others);
        json_close_array(out);
    }
}

void add_lanes(struct json *out, struct lanes *lanes, const struct report *report) {
    struct names names = {.profile = report->profile};
    json_open_array(&names.json, NULL);
    json_string(&names.json, NULL, "…");
    names.limit = names.json.text.size + NAMES_BYTES;
    VECTOR_SORT(&lanes->all, compare_lanes, &report->run);
    json_open_array(out, "lanes");
    for (size_t i = 0; i < lanes->all.count; i++) {
        const struct lane *const lane = lanes->all.items[i];
        const bool is_region = lane->kind == SEEN_REGION;
        json_open_object(out, NULL);
        json_string(out, "kind",
                    is_region                 ? "region"
                    : lane->kind == SEEN_MARK ? "marker"
                                              : "kernel");
        json_number(out, "owner", owner_shown(lane, &report->run));
        const uint32_t name =
            is_region ? (uint32_t)map_get(&lanes->thread_names, lane->owner).number : 0;
        add_short_string(out, "thread", profile_string(report->profile, name), NAME_WIDTH);
        json_open_array(out, "spans");
        add_spans(out, lane, lanes->axis, &names);
        json_close_array(out);
        json_close_object(out);
    }
    json_close_array(out);
    json_number(out, "spansLeftOut", lanes->events_left_out);
    json_close_array(&names.json);
    buffer_add(json_value(out, "spanNames"), names.json.text.data);
    map_finish(&names.positions);
    buffer_finish(&names.json.text);
}

void lanes_finish(struct lanes *lanes) {
    for (size_t i = 0; i < lanes->all.count; i++) {
        free(lanes->all.items[i]->columns);
        free(lanes->all.items[i]);
    }
    free(lanes->all.items);
    map_finish(&lanes->thread_names);
}
