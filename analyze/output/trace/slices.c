#include "analyze/output/trace/slices.h"

#include <stdlib.h>
#include <string.h>

enum { ALLOCATIONS_KEPT_APART = 50 };

struct binner {
    const struct slice_sink *sink;
    uint64_t bin_ns;
    uint64_t bin_end;
    struct interner keys;
    VECTOR(struct slice) open; /* by key id - 1; a count of 0 is unused */
    VECTOR(uint32_t) used;
    struct map kept_apart;
};

static int compare_slices(const void *left, const void *right, void *context) {
    const struct slice *const slices = context;
    const uint32_t a = *(const uint32_t *)left;
    const uint32_t b = *(const uint32_t *)right;
    return slices[a].start != slices[b].start ? COMPARE(slices[a].start, slices[b].start)
                                              : COMPARE(a, b);
}

static void close_bin(struct binner *binner) {
    VECTOR_SORT(&binner->used, compare_slices, binner->open.items);
    for (size_t i = 0; i < binner->used.count; i++) {
        struct slice *const slice = &binner->open.items[binner->used.items[i]];
        binner->sink->take(binner->sink->context, slice);
        slice->count = 0;
    }
    binner->used.count = 0;
}

static struct slice slice_of(const struct binner *binner, const struct observation *seen) {
    struct slice slice = {
        .key = {.kind = seen->kind, .device = seen->cell.device, .stream = seen->stream},
        .start = seen->start,
        .end = seen->end,
        .count = 1,
        .amount = seen->kind == SEEN_STALL ? seen->stall_ns : seen->bytes,
        .address = seen->address,
        .name = seen->name ? seen->name : seen->cell.kernel,
        .region = seen->cell.region};
    if (seen->kind == SEEN_REGION || seen->kind == SEEN_MARK)
        slice.key.thread = seen->cell.thread;
    if (seen->kind == SEEN_MIGRATION) {
        slice.key.direction = seen->direction;
        slice.key.cause = seen->cell.cause;
    }
    if (binner->bin_ns == 1 || map_get(&binner->kept_apart, seen->cell.allocation).number)
        slice.key.allocation = seen->cell.allocation;
    return slice;
}

static void merge(struct binner *binner, const struct slice *part) {
    const uint32_t index = interner_add(&binner->keys, &part->key) - 1;
    while (index >= binner->open.count)
        VECTOR_PUSH(&binner->open, (struct slice){0});
    struct slice *const slice = &binner->open.items[index];
    if (slice->count == 0) {
        *slice = *part;
        VECTOR_PUSH(&binner->used, index);
        return;
    }
    slice->start = MIN(slice->start, part->start);
    slice->end = MAX(slice->end, part->end);
    slice->count++;
    slice->amount += part->amount;
    slice->address = MIN(slice->address, part->address);
    slice->name = slice->name == part->name ? slice->name : 0;
    slice->region = slice->region == part->region ? slice->region : 0;
}

static void add(struct binner *binner, const struct observation *seen) {
    /* Regions and stalls are seen as they end. */
    const uint64_t now =
        seen->kind == SEEN_REGION || seen->kind == SEEN_STALL ? seen->end : seen->start;
    if (now >= binner->bin_end) {
        close_bin(binner);
        binner->bin_end = now - now % binner->bin_ns + binner->bin_ns;
    }
    const struct slice slice = slice_of(binner, seen);
    if (!is_traffic(seen->kind) && seen->end - seen->start + 1 >= binner->bin_ns)
        binner->sink->take(binner->sink->context, &slice);
    else
        merge(binner, &slice);
}

static void keep_costliest_apart(struct binner *binner, const struct report *report) {
    struct view view;
    report_view_by(&view, report, (const enum dimension[]){BY_ALLOCATION}, 1);
    for (size_t row = 0; row < MIN(view.rows.count, ALLOCATIONS_KEPT_APART); row++)
        map_put_number(&binner->kept_apart, view_key(&view, row).cell.allocation, 1);
    view_finish(&view);
}

void slices_each(const struct timeline *timeline, const struct report *report, uint64_t bin_ns,
                 const struct slice_sink *sink) {
    struct binner binner = {sink, MAX(bin_ns, 1), .keys.key_size = sizeof(struct slice_key)};
    if (bin_ns > 1)
        keep_costliest_apart(&binner, report);
    struct playback playback;
    playback_init(&playback, timeline, &report->view);
    for (struct observation seen; playback_next(&playback, &seen);) {
        if (seen.kind == SEEN_PROCESS) {
            close_bin(&binner);
            binner.bin_end = 0;
        }
        if (seen.kind == SEEN_PROCESS || seen.kind == SEEN_THREAD_NAME)
            sink->define(sink->context, &playback, &seen);
        else if (seen.kind != SEEN_GPU_FAULT && seen.kind != SEEN_RESIDENCY &&
                 seen.kind != SEEN_IN_PLACE)
            add(&binner, &seen);
    }
    close_bin(&binner);
    playback_finish(&playback);
    interner_finish(&binner.keys);
    free(binner.open.items);
    free(binner.used.items);
    map_finish(&binner.kept_apart);
}

struct census {
    uint64_t slices;
    uint64_t longest_process_ns;
};

static void note_process(void *context, const struct playback *playback,
                         const struct observation *seen) {
    (void)playback;
    struct census *const census = context;
    census->longest_process_ns = MAX(census->longest_process_ns, seen->end);
}

static void count_slice(void *census, const struct slice *slice) {
    (void)slice;
    ((struct census *)census)->slices++;
}

/* How many slices a wider bin saves depends on how the events cluster, so widths are tried until
 * one is enough. */
uint64_t choose_bin_ns(const struct timeline *timeline, const struct report *report, size_t limit) {
    enum { FIRST_BIN_NS = 1000 };
    for (uint64_t bin_ns = 1;;) {
        struct census census = {0};
        slices_each(timeline, report, bin_ns,
                    &(struct slice_sink){note_process, count_slice, &census});
        if (census.slices <= limit || bin_ns > census.longest_process_ns)
            return bin_ns;
        const uint64_t widest = census.longest_process_ns + 1;
        const uint64_t factor = census.slices / limit + 1;
        bin_ns = MAX(bin_ns, FIRST_BIN_NS);
        bin_ns = factor < widest / bin_ns ? bin_ns * factor : widest;
    }
}
