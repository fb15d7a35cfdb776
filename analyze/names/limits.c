#include "analyze/names/limits.h"

#include "analyze/base/buffer.h"
#include "analyze/base/units.h"
#include "lib/format/record.h"

/* The words on either side of the figure. */
static const struct wording {
    const char *before;
    uint64_t figure;
    const char *after;
} wordings[LIMIT_COUNT] = {
    [LIMIT_REGION_NAMES] =
        {"Findings tell only the first", EXACT_NAMES_MAX,
         "region names apart, and join later ones, as in \"step #\". Figures and "
         "rows are not affected."},
    [LIMIT_KERNEL_NAMES] = {"Findings tell only the first", EXACT_NAMES_MAX,
                            "kernel names apart, and join later ones, as in \"kernel_#\" or "
                            "\"(other kernels)\". Figures and rows are not affected."},
    [LIMIT_PATHS] = {"Findings tell only the first", PATHS_MAX,
                     "paths of regions apart, and name later ones by their outer regions. Figures "
                     "and rows are not affected."},
    [LIMIT_LAUNCHES] = {"More than", LAUNCHES_KEPT,
                        "launches were pending, so the kernels of the oldest have no region, label "
                        "or line."},
    [LIMIT_RUNNING] = {"More than", RUNNING_MAX,
                       "kernels and copies ran at once, so the traffic of the oldest may have gone "
                       "to another, or to none."},
    [LIMIT_HINTS] = {"More than", HINTS_KEPT,
                     "prefetch and advice calls were pending, so what the oldest moved may have no "
                     "region or line, or those of another call."},
    [LIMIT_OPEN_FAULTS] = {"More than", OPEN_FAULTS_MAX,
                           "GPU faults were open at once, so some stalls are not shared with the "
                           "migrations that ended them."},
    [LIMIT_PIECE_DEPTH] = {"Pieces were nested more than", PIECE_DEPTH_MAX,
                           "deep, where each replaces the one that it is in."},
    [LIMIT_ADVISED_RANGES] = {"An allocation had advice for more than", ADVISED_RANGES_MAX,
                              "ranges, so findings take the gaps between some for advised too."},
    [LIMIT_ROW_RANGES] = {"The allocations of one row had traffic in more than", ROW_RANGES_MAX,
                          "different ranges, so its findings are about all of it."},
    [LIMIT_TWINS] = {"One line made more than", TWINS_MAX,
                     "different calls whose allocations were alive together, so some share a row."},
    [LIMIT_DEVICES] = {"A process had more than", DEVICES_MAX,
                       "GPUs, so the traffic of the later ones has no device."},
    [LIMIT_COUNTED_GPUS] = {"A GPU numbered", GPUS_COUNTED,
                            "or higher evicted pages, so findings may add its room to another's."},
    [LIMIT_RECORD_SIZE] = {"A migration was larger than", TRACKED_RECORD_MAX >> 20,
                           "MiB. Its bytes count, but not towards round trips or findings."},
    [LIMIT_TEXT_SIZE] = {"A name reached the limit of", UM_TEXT_MAX >> 10,
                         "KiB, and was cut there. Names that differ only later share a row."},
};

void limits_note(struct passed_limits passed, struct profile *profile, uint32_t process) {
    for (uint32_t bits = passed.bits; bits; bits &= bits - 1) {
        const struct wording *const wording = &wordings[__builtin_ctz(bits)];
        struct buffer text = {0};
        buffer_printf(&text, "%s %s %s", wording->before, grouped_text(wording->figure).text,
                      wording->after);
        profile_add_note(profile, process, UM_NOTE_LIMIT, text.data, 0, NULL, NULL);
        buffer_finish(&text);
    }
}
