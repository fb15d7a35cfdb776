/* The allocation's bytes are cut into at most GRAINS grains, and the events are replayed in time
 * order to keep each grain's place. Whenever time passes a column, each row of grains gets one
 * state: the move that is under way, or else where most of its grains lie. Rows are run-length
 * encoded. */
#include "analyze/output/html/page_map.h"

#include "analyze/model/site.h"
#include "analyze/output/html/strings.h"

#include <stdlib.h>

enum { ROWS_MAX = 64, GRAINS_PER_ROW = 16, GRAINS = ROWS_MAX * GRAINS_PER_ROW, SPLIT_SHARE = 4 };
enum { NAME_WIDTH = 100 };

/* map.js lists these in the same order. A grain is in one of the first five. */
enum state {
    ABSENT,
    UNKNOWN,
    ON_HOST,
    ON_GPU,
    EVICTED,
    SPLIT,
    MOVES_TO_GPU,
    MOVES_TO_HOST,
    MOVES_BETWEEN_GPUS,
    IS_BEING_EVICTED,
    MOVES_BOTH_WAYS,
    IN_PLACE,
};

struct extent {
    uint64_t address, bytes;
    uint64_t offset; /* in the map */
};

struct change {
    uint64_t time;
    uint64_t address, bytes;
    bool is_birth;
};

/* `runs` holds, for each run of equal columns, a letter for the state and then the number of
 * columns. */
struct row {
    struct buffer runs;
    enum state state;
    size_t since;
    enum state move;
    size_t move_until; /* a column */
    size_t passed_until;
    bool is_stale;
};

struct page_map {
    const struct time_axis *axis;
    uint32_t allocation, rank;
    bool is_sampled;
    const char *name;
    uint64_t bytes, grain_bytes;
    size_t row_count;
    VECTOR(struct extent) extents;
    VECTOR(struct change) changes;
    size_t next_change;
    size_t column;
    uint32_t owners[GRAINS]; /* live instances */
    uint8_t grains[GRAINS];
    bool is_presumed[GRAINS]; /* from a fault nearby */
    struct row rows[ROWS_MAX];
};

static int compare_extents(const void *a, const void *b, void *context) {
    (void)context;
    return COMPARE(((const struct extent *)a)->address, ((const struct extent *)b)->address);
}

static int compare_changes(const void *left, const void *right, void *context) {
    (void)context;
    const struct change *const a = left;
    const struct change *const b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->is_birth, b->is_birth);
}

static void join_extents(struct page_map *map) {
    VECTOR_SORT(&map->extents, compare_extents, NULL);
    struct extent *const extents = map->extents.items;
    size_t kept = 0;
    for (size_t i = 0; i < map->extents.count; i++) {
        if (kept == 0 || extents[i].address - extents[kept - 1].address > extents[kept - 1].bytes)
            extents[kept++] = (struct extent){extents[i].address, extents[i].bytes, map->bytes};
        struct extent *const last = &extents[kept - 1];
        last->bytes = MAX(last->bytes, extents[i].address - last->address + extents[i].bytes);
        map->bytes = last->offset + last->bytes;
    }
    map->extents.count = kept;
}

struct page_map *page_map_create(const struct playback *playback, const struct time_axis *axis,
                                 uint32_t allocation, bool is_sampled) {
    struct page_map *const map = allocate(1, sizeof *map);
    *map = (struct page_map){axis,
                             allocation,
                             playback->process.cell.rank,
                             is_sampled,
                             allocation_label(playback->view->profile, allocation),
                             .grain_bytes = 1};
    /* What is never freed ends with its process, which in a job may be long before the others. */
    const uint64_t gone =
        MIN(playback->process.end - playback->process.start, TIMELINE_TIME_MAX) + 1;
    for (size_t i = 0; i < playback->lifetimes.count; i++) {
        const struct lifetime *const life = &playback->lifetimes.items[i];
        if (life->allocation != allocation || life->bytes == 0)
            continue;
        VECTOR_PUSH(&map->extents, (struct extent){life->address, life->bytes, 0});
        VECTOR_PUSH(&map->changes, (struct change){life->born, life->address, life->bytes, true});
        VECTOR_PUSH(&map->changes, (struct change){MAX(MIN(life->died, gone), life->born + 1),
                                                   life->address, life->bytes, false});
    }
    join_extents(map);
    VECTOR_SORT(&map->changes, compare_changes, NULL);
    const uint64_t last_byte = map->bytes - (map->bytes > 0);
    const uint64_t page_size = MIN(playback->view->run->page_size, map->bytes);
    while (last_byte / map->grain_bytes >= GRAINS || map->grain_bytes < page_size / GRAINS_PER_ROW)
        map->grain_bytes *= 2;
    map->row_count = last_byte / map->grain_bytes / GRAINS_PER_ROW + 1;
    return map;
}

struct grain_range {
    size_t first, end;
};

static struct grain_range grains_of(const struct page_map *map, uint64_t address, uint64_t bytes) {
    size_t low = 0;
    for (size_t count = map->extents.count; count > 1; count -= count / 2)
        low += map->extents.items[low + count / 2].address <= address ? count / 2 : 0;
    if (map->extents.count == 0 || bytes == 0)
        return (struct grain_range){0};
    const struct extent *const extent = &map->extents.items[low];
    const uint64_t first = MIN(address - MIN(address, extent->address), extent->bytes - 1);
    const uint64_t last = first + MIN(bytes, extent->bytes - first) - 1;
    return (struct grain_range){(extent->offset + first) / map->grain_bytes,
                                (extent->offset + last) / map->grain_bytes + 1};
}

static void set_grain(struct page_map *map, size_t grain, enum state state) {
    map->grains[grain] = (uint8_t)state;
    map->is_presumed[grain] = false;
    map->rows[grain / GRAINS_PER_ROW].is_stale = true;
}

static void apply_changes(struct page_map *map, uint64_t until) {
    for (; map->next_change < map->changes.count; map->next_change++) {
        const struct change *const change = &map->changes.items[map->next_change];
        if (change->time > until)
            return;
        const struct grain_range range = grains_of(map, change->address, change->bytes);
        for (size_t grain = range.first; grain < range.end; grain++) {
            if (change->is_birth ? map->owners[grain]++ == 0 : --map->owners[grain] == 0)
                set_grain(map, grain, change->is_birth ? UNKNOWN : ABSENT);
        }
    }
}

static enum state resting_state(const uint8_t *grains) {
    unsigned counts[EVICTED + 1] = {0};
    for (size_t i = 0; i < GRAINS_PER_ROW; i++)
        counts[grains[i]]++;
    const unsigned on_host = counts[ON_HOST] + counts[EVICTED];
    if (on_host + counts[ON_GPU] == 0)
        return counts[UNKNOWN] ? UNKNOWN : ABSENT;
    if (MIN(on_host, counts[ON_GPU]) * SPLIT_SHARE > on_host + counts[ON_GPU])
        return SPLIT;
    return counts[ON_GPU] > on_host            ? ON_GPU
           : counts[EVICTED] > counts[ON_HOST] ? EVICTED
                                               : ON_HOST;
}

static void end_run(struct row *row, size_t column) {
    if (column > row->since)
        buffer_printf(&row->runs, "%c%zu", 'a' + row->state, column - row->since);
    row->since = column;
}

static void advance(struct page_map *map, size_t column) {
    for (; map->column < column; map->column++) {
        /* An idle column is drawn as it was at its middle, so births and frees up to there are
         * applied. */
        const struct time_column *const time = &map->axis->columns.items[map->column];
        apply_changes(map, time->start + (time->end - time->start) / 2);
        for (size_t i = 0; i < map->row_count; i++) {
            struct row *const row = &map->rows[i];
            const bool is_moving = map->column < row->move_until;
            const bool is_passed = map->column < row->passed_until;
            if (!is_moving && !is_passed && !row->is_stale)
                continue;
            const enum state rest = resting_state(map->grains + i * GRAINS_PER_ROW);
            const enum state state = is_moving                                       ? row->move
                                     : is_passed && rest != ON_GPU && rest != ABSENT ? IN_PLACE
                                                                                     : rest;
            row->is_stale = is_moving || is_passed;
            if (state != row->state)
                end_run(row, map->column);
            row->state = state;
        }
    }
}

static void show_move(struct page_map *map, struct row *row, enum state move, size_t until) {
    const enum state other = map->column < row->move_until ? row->move : ABSENT;
    const bool is_return = (move == MOVES_TO_GPU && other == MOVES_TO_HOST) ||
                           (move == MOVES_TO_HOST && other == MOVES_TO_GPU);
    row->move = is_return ? MOVES_BOTH_WAYS : MAX(move, other);
    row->move_until = MAX(row->move_until, until);
}

static void see_migration(struct page_map *map, const struct observation *seen, bool is_selected,
                          bool is_live) {
    const bool is_eviction =
        seen->direction == TO_HOST && seen->cell.cause == UM_CAUSE_EVICTION + 1;
    const enum state home = is_eviction ? EVICTED : seen->direction == TO_HOST ? ON_HOST : ON_GPU;
    const struct grain_range range = grains_of(map, seen->address, seen->bytes);
    for (size_t grain = range.first; is_live && grain < range.end; grain++)
        set_grain(map, grain, home);
    const size_t until = last_column_of(map->axis, seen) + 1;
    for (size_t i = range.first / GRAINS_PER_ROW; is_selected && i * GRAINS_PER_ROW < range.end;
         i++)
        show_move(map, &map->rows[i],
                  is_eviction ? IS_BEING_EVICTED : MOVES_TO_GPU + (enum state)seen->direction,
                  until);
}

static void see_use_in_place(struct page_map *map, const struct observation *seen) {
    const struct grain_range range = grains_of(map, seen->address, seen->bytes);
    for (size_t i = range.first / GRAINS_PER_ROW; i * GRAINS_PER_ROW < range.end; i++)
        map->rows[i].passed_until =
            MAX(map->rows[i].passed_until, last_column_of(map->axis, seen) + 1);
}

/* A sample tells how much of a slice is on each side, but not which pages, so the shares are spread
 * evenly. */
static void see_sample(struct page_map *map, const struct observation *seen) {
    const struct grain_range range = grains_of(map, seen->address, seen->bytes);
    const uint64_t count = range.end - range.first;
    const bool is_touched = seen->host_bytes > 0 || seen->gpu_bytes > 0;
    const double host_share =
        is_touched ? (double)seen->host_bytes / ((double)seen->host_bytes + (double)seen->gpu_bytes)
                   : 0;
    double owed = 0.5;
    for (uint64_t i = 0; i < count; i++) {
        owed += host_share;
        set_grain(map, range.first + i, !is_touched ? UNKNOWN : owed >= 1 ? ON_HOST : ON_GPU);
        owed -= owed >= 1;
    }
}

/* The first to touch a page gets it without a migration. The driver also creates pages after it in
 * the same block, and leaves no record of those. */
static void see_fault(struct page_map *map, const struct observation *seen,
                      const struct lifetime *life) {
    const uint64_t address = MAX(seen->address, life->address);
    const uint64_t in_life = life->bytes - MIN(life->bytes, address - life->address);
    const struct grain_range range =
        grains_of(map, address, MIN(in_life, DRIVER_BLOCK_SIZE - address % DRIVER_BLOCK_SIZE));
    const enum state side = seen->kind == SEEN_CPU_FAULT ? ON_HOST : ON_GPU;
    for (size_t grain = range.first; grain < range.end; grain++) {
        if (map->grains[grain] != UNKNOWN && !(map->is_presumed[grain] && grain == range.first))
            return;
        set_grain(map, grain, side);
        map->is_presumed[grain] = grain > range.first;
    }
}

void page_map_see(struct page_map *map, const struct playback *playback,
                  const struct observation *seen) {
    advance(map, column_at(map->axis, seen->start));
    /* Clocks differ a little, so an event can lie just outside its owner's life. */
    const struct lifetime *const life = &playback->lifetimes.items[seen->instance];
    const bool is_live = seen->start < life->died;
    apply_changes(map, MAX(seen->start, life->born));
    if (seen->kind == SEEN_MIGRATION) {
        see_migration(map, seen, playback->is_selected, is_live);
    } else if (seen->kind == SEEN_IN_PLACE) {
        if (playback->is_selected)
            see_use_in_place(map, seen);
    } else if (seen->kind == SEEN_RESIDENCY && is_live) {
        see_sample(map, seen);
    } else if (is_live) {
        see_fault(map, seen, life);
    }
}

void page_map_complete(struct page_map *map, struct json *out) {
    advance(map, map->axis->columns.count);
    json_open_object(out, NULL);
    json_number(out, "allocation", map->allocation);
    json_number(out, "rank", map->rank);
    json_bool(out, "isSampled", map->is_sampled);
    json_number(out, "bytes", map->bytes);
    json_number(out, "rowBytes", map->grain_bytes * GRAINS_PER_ROW);
    json_open_array(out, "rows");
    for (size_t i = 0; i < map->row_count; i++) {
        end_run(&map->rows[i], map->column);
        json_string(out, NULL, buffer_string(&map->rows[i].runs));
        buffer_finish(&map->rows[i].runs);
    }
    json_close_array(out);
    add_short_string(out, "name", map->name, NAME_WIDTH);
    json_close_object(out);
    free(map->extents.items);
    free(map->changes.items);
    free(map);
}
