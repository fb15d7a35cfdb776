#include "analyze/attribute/times.h"

#include <string.h>

void times_finish(struct times *times) {
    if (!times->has_cell)
        return;
    profile_add_cell(times->catalog->profile, TABLE_CELLS, times->cell, &times->values);
    profile_add_cell(times->catalog->profile, TABLE_RANK_CELLS, times->cell, &times->values);
    times->values = (struct cell_values){0};
}

static uint64_t *figures_of(struct times *times, struct cell cell) {
    cell = cell_keeping(cell, times->catalog->profile->dimensions);
    cell.rank = times->catalog->process_key.rank;
    if (memcmp(&cell, &times->cell, sizeof cell) != 0)
        times_finish(times);
    times->cell = cell;
    times->has_cell = true;
    return times->values.value;
}

void times_add_kernel(struct times *times, struct cell code, uint64_t duration_ns) {
    uint64_t *const figures = figures_of(times, code);
    figures[METRIC_GPU_TIME_NS] += duration_ns;
    figures[METRIC_LAUNCHES]++;
}

void times_add_region(struct times *times, uint32_t region, uint64_t wall_ns) {
    if (!(times->catalog->profile->dimensions & DIMENSION(REGION)))
        return;
    uint64_t *const figures = figures_of(times, (struct cell){.region = region});
    figures[METRIC_WALL_NS] += wall_ns;
    figures[METRIC_ENTRIES]++;
}
