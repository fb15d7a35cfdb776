#include "analyze/attribute/coverage.h"

#include "analyze/base/strings.h"
#include "analyze/model/notes.h"
#include "lib/format/log_head.h"

#define MIGRATION_COUNTERS (1U << UM_COUNTER_HTOD | 1U << UM_COUNTER_DTOH)
#define NO_END_TEXT                                                                                \
    "The log has no end marker: the process was terminated, killed or aborted, is still running, " \
    "or the file was cut. Its last second or so is missing; let the program exit normally."
#define DISK_FULL_TEXT                                                                       \
    "The disk was full or over its quota, so the rest of the run is missing. Make room, or " \
    "record to another folder."
#define WRITE_FAILED_TEXT                                                                     \
    "The log could not be written any further, so the rest of the run is missing. The job's " \
    "stderr has the cause, such as a limit on file size."
#define POOL_TEXT                                                                               \
    " Python terminates a multiprocessing Pool's workers at the end of its `with` block; call " \
    "close() and join() before that."
#define SILENCE_TEXT                                                                             \
    "The program had managed memory and used the GPU, but CUPTI sent no Unified Memory record, " \
    "so nothing was measured. Run um-record --check on that node."
#define GAPS_TEXT                                                                                \
    "Pages moved away from places that they were never seen to reach, so migration records are " \
    "missing and figures are too low. Tracing page faults can cause this; record without them."

static const char *why_unended(const struct catalog *catalog, const char *path) {
    if (strstr(file_name_of(path), UM_DISK_FULL_SUFFIX))
        return DISK_FULL_TEXT;
    if (strstr(file_name_of(path), UM_WRITE_FAILED_SUFFIX))
        return WRITE_FAILED_TEXT;
    const char *const command = profile_string(catalog->profile, catalog->process_key.command);
    return strstr(or_empty(command), "python") ? NO_END_TEXT POOL_TEXT : NO_END_TEXT;
}

static void note_damage(const struct log_coverage *coverage, const struct log_state *state,
                        const char *path) {
    const struct catalog *const catalog = &coverage->scene->catalog;
    if (!state->has_end)
        profile_add_note(catalog->profile, catalog->process, UM_NOTE_TRUNCATED,
                         why_unended(catalog, path), 0, NULL, path);
    if (coverage->undated_events > 0)
        catalog_note(catalog, UM_NOTE_DROPPED,
                     "CUPTI left records unfinished, with no time, so they were left out and "
                     "figures may be too low. Record with CUPTI 13.0 Update 1 or later (--cupti).",
                     coverage->undated_events, "records");
    if (state->damaged_blocks > 0)
        profile_add_note(catalog->profile, catalog->process, NOTE_CORRUPT,
                         "Damaged blocks were skipped, so figures may be too low or have the wrong "
                         "owner. Copy the file again from where it was written.",
                         state->damaged_blocks, "blocks", path);
}

static void note_doubts(const struct log_coverage *coverage) {
    const struct catalog *const catalog = &coverage->scene->catalog;
    if (coverage->scene->seen.has_ambiguous_events)
        catalog_note(catalog, NOTE_AMBIGUOUS_KERNEL,
                     "Kernels overlapped on one GPU. Traffic at those times is counted under the "
                     "kernel that started last.",
                     coverage->scene->seen.ambiguous_bytes, NOTE_UNIT_BYTES);
    if (coverage->scene->seen.faults_before_allocation > 0)
        catalog_note(catalog, NOTE_UNMANAGED_FAULTS,
                     "GPU faults before the first managed allocation are on other memory, probably "
                     "from malloc. They are counted, but get no advice.",
                     coverage->scene->seen.faults_before_allocation, "fault groups");
    if (coverage->scene->seen.unscanned_kernels > 0)
        catalog_note(catalog, NOTE_UNSCANNED_KERNELS,
                     "The parameters of some kernels could not be read, so the log does not show "
                     "whether they were passed pinned or malloc memory.",
                     coverage->scene->seen.unscanned_kernels, "kernels");
}

/* A GPU's first use faults, unless advice maps the memory there. An import shows no advice. */
static bool sees_gpu_use(const struct log_coverage *coverage, uint32_t counters) {
    const struct catalog *const catalog = &coverage->scene->catalog;
    const struct process_values *const values = &catalog->process_values;
    if (catalog->may_lack_records || coverage->undated_events > 0 ||
        coverage->window->is_filtered || coverage->window->is_recorded)
        return false;
    const bool sees_kernels = values->features & UM_FEATURE_OPERATIONS ||
                              catalog->process_key.origin != UM_ORIGIN_COLLECTOR;
    if (sees_kernels && values->kernels == 0)
        return true;
    const uint32_t needed = MIGRATION_COUNTERS | 1U << UM_COUNTER_GPU_FAULT;
    return (counters & needed) == needed && values->features & UM_FEATURE_ALLOCATIONS &&
           catalog->process_key.origin == UM_ORIGIN_COLLECTOR;
}

/* The counters whose figures can be trusted. A short window may really have had no traffic. */
static uint32_t working_counters(struct log_coverage *coverage) {
    const struct catalog *const catalog = &coverage->scene->catalog;
    if (!(catalog->counters & MIGRATION_COUNTERS) || coverage->has_driver_record ||
        coverage->window->is_recorded ||
        !silence_is_unexplained(&coverage->silence, &coverage->scene->allocations))
        return catalog->counters | coverage->scene->seen.counters;
    catalog_note(catalog, UM_NOTE_COUNTERS_UNAVAILABLE, SILENCE_TEXT, 0, NULL);
    coverage->scene->catalog.has_refusal_note = true;
    return 0;
}

/* Notes the records that gaps.c has shown to be missing, unless the log already says that it lost
 * some. */
static void note_proven_losses(struct log_coverage *coverage, bool is_whole) {
    if (!losses_are_proven(&coverage->scene->seen.losses) || coverage->undated_events > 0 ||
        (is_whole && coverage->scene->catalog.may_lack_records))
        return;
    catalog_note(&coverage->scene->catalog, UM_NOTE_DROPPED, GAPS_TEXT,
                 coverage->scene->seen.losses.gaps, "migrations that show it");
    coverage->scene->catalog.may_lack_records = true;
}

struct process_values record_coverage(struct log_coverage *coverage, const struct log_state *state,
                                      const char *path) {
    struct catalog *const catalog = &coverage->scene->catalog;
    struct process_values values = catalog->process_values;
    const bool is_whole = state->has_end && state->damaged_blocks == 0;
    const bool has_samples = values.features & UM_FEATURE_FAULT_STACKS;
    const uint32_t sampled = (uint32_t)has_samples << UM_COUNTER_CPU_FAULT;
    const uint32_t counters = working_counters(coverage) | sampled;
    note_proven_losses(coverage, is_whole);
    values.measured = metrics_of_counters(counters, values.features & UM_FEATURE_ADDRESSES);

    /* Whether the driver reports events in system memory depends on its version and the platform,
     * so a kind counts as measured there only once it has been seen. */
    uint32_t in_system = coverage->scene->accounts.seen_in_system_memory | sampled;
    if (in_system & MIGRATION_COUNTERS)
        in_system |= counters & (MIGRATION_COUNTERS | 1U << UM_COUNTER_DTOD);
    values.measured_system = values.measured & metrics_of_counters(in_system, true);

    /* An import cannot tell a run without kernels from one whose kernels were not traced. */
    const bool sees_kernels = catalog->process_key.origin == UM_ORIGIN_COLLECTOR
                                  ? values.features & UM_FEATURE_OPERATIONS
                                  : values.traits & PROCESS_RAN_KERNEL;
    values.measured_times = sees_kernels ? CODE_TIMES : REGION_TIMES;
    values.measured_times |= sees_kernels && values.features & UM_FEATURE_SCANS ? ARRAY_TIME : 0;
    const struct sightings *const seen = &coverage->scene->seen;
    values.traits |= seen->unscanned_kernels > 0 ? PROCESS_HAS_UNSCANNED_USE : 0;
    if (seen->has_passed_malloc_memory && !(in_system & MIGRATION_COUNTERS))
        values.traits |= PROCESS_HAS_UNSEEN_HMM;

    values.duration_ns =
        state->last_time > catalog->start_time ? state->last_time - catalog->start_time : 0;
    window_finish(coverage->window, state->last_time, &values);
    values.traits |=
        PROCESS_HAS_BURDEN | (coverage->scene->seen.first_gpu_work ? PROCESS_HAS_GPU_WORK : 0);
    values.peak_managed_bytes = coverage->scene->allocations.peak_managed_bytes;
    values.traits |= sees_gpu_use(coverage, counters) ? PROCESS_SEES_GPU_USE : 0;
    profile_add(catalog->profile, TABLE_PROCESSES, &catalog->process_key, &values);

    /* An import gives its own reasons, and so does a window. */
    if (is_whole && !coverage->window->is_recorded && values.features & UM_FEATURE_CONTEXT &&
        !catalog->has_refusal_note && catalog->process_key.origin == UM_ORIGIN_COLLECTOR &&
        (counters & MIGRATION_COUNTERS) != MIGRATION_COUNTERS)
        catalog_note(catalog, UM_NOTE_COUNTERS_UNAVAILABLE,
                     "Migrations could not be captured. Run um-record --check on that node.", 0,
                     NULL);
    note_damage(coverage, state, path);
    note_doubts(coverage);
    return values;
}
