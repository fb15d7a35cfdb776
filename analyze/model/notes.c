#include "analyze/model/notes.h"

#include "analyze/base/buffer.h"
#include "analyze/base/strings.h"
#include "analyze/base/units.h"
#include "analyze/model/jobs.h"
#include "analyze/model/portion.h"
#include "analyze/model/site.h"

#include <inttypes.h>
#include <stdlib.h>

struct builder {
    struct coverage *coverage;
    const struct profile *profile;
    const struct run *run;
    struct buffer text;
};

static bool makes_incomplete(const char *code) {
    static const char *const codes[] = {UM_NOTE_TRUNCATED,  NOTE_CORRUPT,
                                        UM_NOTE_DROPPED,    UM_NOTE_COUNTERS_UNAVAILABLE,
                                        NOTE_MISSING_RANKS, UM_NOTE_UNREAD_INPUT};
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        if (strcmp(code, codes[i]) == 0)
            return true;
    }
    return false;
}

static void end_note(struct builder *builder, const char *code) {
    VECTOR_PUSH(
        &builder->coverage->notes,
        (struct coverage_note){code, buffer_release(&builder->text), makes_incomplete(code),
                               makes_incomplete(code) || strcmp(code, NOTE_MIXED_RUNS) == 0});
}

static int compare_numbers(const void *a, const void *b, void *context) {
    (void)context;
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void add_detail(struct buffer *details) {
    buffer_add(details, details->size ? "; " : "");
}

/* Rows that differ only in their file and process become one note. */
static void merge_notes(struct builder *builder, const uint32_t *ids, size_t count) {
    const struct profile *const profile = builder->profile;
    const struct note *const first = profile_key(profile, TABLE_NOTES, ids[0]);
    VECTOR(uint32_t) ranks = {0};
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        const struct note *const note = profile_key(profile, TABLE_NOTES, ids[i]);
        const struct process *const process = profile_key(profile, TABLE_PROCESSES, note->process);
        if (process)
            VECTOR_PUSH(&ranks, process->rank);
        uint64_t amount;
        profile_values(profile, TABLE_NOTES, ids[i], &amount);
        total += amount;
    }
    struct buffer details = {0};
    const char *const unit = profile_string(profile, first->unit);
    if (unit && strcmp(unit, NOTE_UNIT_BYTES) == 0)
        buffer_printf(&details, "%s, %" PRIu64 " bytes", bytes_text(total).text, total);
    else if (unit)
        buffer_printf(&details, "%s: %s", unit, grouped_text(total).text);
    if (ranks.count > 0 && builder->run->ranks.count > 1) {
        VECTOR_SORT(&ranks, compare_numbers, NULL);
        struct spans spans = {0};
        for (size_t i = 0; i < ranks.count; i++)
            spans_add(&spans, ranks.items[i]);
        add_detail(&details);
        spans_finish(&spans, &details);
    }
    if (first->file) {
        add_detail(&details);
        buffer_add(&details, profile_string(profile, first->file));
        if (count > 1)
            buffer_printf(&details, " and %zu more", count - 1);
    }
    buffer_add(&builder->text, or_empty(profile_string(profile, first->text)));
    if (details.size > 0)
        buffer_printf(&builder->text, " (%s)", details.data);
    end_note(builder, or_empty(profile_string(profile, first->code)));
    buffer_finish(&details);
    free(ranks.items);
}

static void add_recorded_notes(struct builder *builder) {
    const struct profile *const profile = builder->profile;
    const uint32_t count = profile_count(profile, TABLE_NOTES);
    uint32_t *const ids = sorted_ids(profile, TABLE_NOTES);
    for (uint32_t first = 0, next; first < count; first = next) {
        const void *const key = profile_key(profile, TABLE_NOTES, ids[first]);
        for (next = first + 1; next < count; next++) {
            if (memcmp(key, profile_key(profile, TABLE_NOTES, ids[next]),
                       offsetof(struct note, file)) != 0)
                break;
        }
        merge_notes(builder, ids + first, next - first);
    }
    free(ids);
}

static void check_jobs(struct builder *builder, const char *wanted) {
    struct jobs jobs;
    jobs_init(&jobs, builder->profile);
    const size_t count = jobs.runs.all.count;
    for (size_t i = 0; i < count; i++) {
        struct spans missing = jobs_missing_ranks(&jobs, i, wanted);
        if (missing.count == 0)
            continue;
        buffer_add(&builder->text, "No log from ");
        spans_finish(&missing, &builder->text);
        buffer_printf(
            &builder->text,
            " of %" PRIu64 ". A rank that never uses CUDA writes no log; otherwise gather the "
            "logs from node-local folders, or see the job's stderr. --rank limits the report "
            "to the ranks that you have.",
            jobs.by_run[i].size);
        end_note(builder, NOTE_MISSING_RANKS);
    }
    builder->coverage->runs = MAX(count, 1);
    if (count > 1) {
        buffer_printf(&builder->text,
                      "The inputs come from %zu different runs, and their figures are added "
                      "together. Choose one with --run latest or --run NAME, or compare two with "
                      "um-report diff. The runs are ",
                      count);
        buffer_add_run_labels(&builder->text, jobs.runs.all.items, count);
        buffer_add(&builder->text, ".");
        end_note(builder, NOTE_MIXED_RUNS);
    }
    if (jobs.has_copies) {
        buffer_add(&builder->text,
                   "Some process is counted twice, probably in a summary that was made from copies "
                   "of its log. Make the summary again.");
        end_note(builder, NOTE_MIXED_RUNS);
    }
    jobs_finish(&jobs);
}

static bool has_incomplete_note(const struct coverage *coverage) {
    for (size_t i = 0; i < coverage->notes.count; i++) {
        if (coverage->notes.items[i].makes_incomplete)
            return true;
    }
    return false;
}

static bool has_system_rows(const struct profile *profile) {
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_ALLOCATIONS); id++) {
        if (((const struct allocation *)profile_key(profile, TABLE_ALLOCATIONS, id))->kind ==
            KIND_SYSTEM)
            return true;
    }
    return false;
}

static void check_measurements(struct builder *builder) {
    const struct run *const run = builder->run;
    if (!(run->measured >> METRIC_HTOD_BYTES & 1) && !run->window.has_unmeasured_process &&
        !has_incomplete_note(builder->coverage)) {
        buffer_add(&builder->text, run->features & UM_FEATURE_CUDA
                                       ? "The program never created a CUDA context, so nothing was "
                                         "measured."
                                       : "The program never initialised CUDA, so nothing was "
                                         "measured. If it should have, run um-record --check.");
        end_note(builder, UM_NOTE_COUNTERS_UNAVAILABLE);
    }
    if (run->features & UM_FEATURE_SYSTEM_MEMORY && has_system_rows(builder->profile) &&
        (run->measured & ~run->measured_system) >> METRIC_HTOD_BYTES & 1) {
        buffer_add(&builder->text,
                   "No migration of system memory was reported, and drivers before 580 report "
                   "none. Totals cover managed memory; see the sampled residency for the rest.");
        end_note(builder, UM_NOTE_NOT_RECORDED);
    }
    struct spans partial = {0};
    for (size_t i = 0; i < run->ranks.count; i++) {
        if (run->ranks.items[i].measured != run->measured)
            spans_add(&partial, run->ranks.items[i].rank);
    }
    if (partial.count > 0) {
        buffer_add(&builder->text, "Some metrics were not measured on ");
        spans_finish(&partial, &builder->text);
        buffer_add(&builder->text, "; sums cover the other ranks.");
        end_note(builder, UM_NOTE_NOT_RECORDED);
    }
}

static void check_platform(struct builder *builder) {
    const struct run *const run = builder->run;
    const char *const balancing =
        profile_setting(builder->profile, TABLE_PROPERTIES, UM_PROPERTY_NUMA_BALANCING);
    if (!run->is_coherent)
        return;
    buffer_add(&builder->text,
               run->measured_times & ARRAY_TIME
                   ? "On this coherent machine these leave no record: the CPU's use of the GPU's "
                     "memory, and a kernel's use of host memory that it is not passed or that is "
                     "too small to track."
                   : "On this coherent machine the CPU and GPU can use each other's memory "
                     "in place. Such remote accesses leave no record, so little traffic "
                     "does not prove good placement.");
    const char *const mode =
        profile_setting(builder->profile, TABLE_PROPERTIES, UM_PROPERTY_COHERENT_MODE);
    if (mode && strcmp(mode, "driver") == 0)
        buffer_add(&builder->text,
                   " Here the driver manages the GPU's memory, so the CPU cannot use "
                   "it, and malloc memory stays on the host.");
    else if (!(run->features & UM_FEATURE_SYSTEM_MEMORY))
        buffer_add(&builder->text, " um-record --system-memory shows where malloc memory lives.");
    if (balancing && strcmp(balancing, "0") != 0)
        buffer_add(&builder->text, " Automatic NUMA balancing is on and moves pages unseen; NVIDIA "
                                   "recommends turning it off.");
    end_note(builder, NOTE_REMOTE_ACCESS);
}

static void check_scans(struct builder *builder) {
    const struct run *const run = builder->run;
    const double percent = percent_of(run->unpassed_faults, run->scanned_faults);
    if (percent < 1)
        return;
    buffer_printf(
        &builder->text,
        "%.0f%% of the GPU's faults fell outside the arrays that their kernels were passed. Those "
        "kernels reach memory through stored pointers, so the time in place may be too low.",
        percent);
    end_note(builder, NOTE_UNPASSED_FAULTS);
}

static void check_pools(struct builder *builder, const struct fact_index *facts) {
    const struct profile *const profile = builder->profile;
    uint32_t first = 0;
    size_t count = 0;
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_ALLOCATIONS); id++) {
        if (looks_like_pool(facts, id) &&
            (count++ == 0 || profile_compare(profile, TABLE_ALLOCATIONS, id, first) < 0))
            first = id;
    }
    if (count == 0)
        return;
    buffer_printf(&builder->text, "%s looks like a pool", allocation_label(profile, first));
    if (count > 1)
        buffer_printf(&builder->text, ", as do %zu more", count - 1);
    buffer_add(&builder->text, ", so its arrays share one row. To tell them apart, name each piece "
                               "with umprof_name_range, from umprof.h.");
    end_note(builder, NOTE_POOL);
}

static int compare_notes(const void *left, const void *right, void *context) {
    (void)context;
    const struct coverage_note *const a = left;
    const struct coverage_note *const b = right;
    int order = COMPARE(b->makes_incomplete + b->is_warning, a->makes_incomplete + a->is_warning);
    order = order ? order
                  : COMPARE(strcmp(a->code, NOTE_OTHER_RUNS) != 0,
                            strcmp(b->code, NOTE_OTHER_RUNS) != 0);
    order = order ? order : strcmp(a->code, b->code);
    return order ? order : strcmp(a->text, b->text);
}

void coverage_init(struct coverage *coverage, const struct fact_index *facts, const struct run *run,
                   const char *ranks) {
    *coverage = (struct coverage){0};
    struct builder builder = {coverage, facts->profile, run, {0}};
    add_recorded_notes(&builder);
    check_jobs(&builder, ranks);
    check_measurements(&builder);
    check_platform(&builder);
    check_scans(&builder);
    check_pools(&builder, facts);
    VECTOR_SORT(&coverage->notes, compare_notes, NULL);
    coverage->is_complete = !has_incomplete_note(coverage);
}

void coverage_add_other_runs(struct coverage *coverage, const char *text) {
    VECTOR_PUSH(&coverage->notes,
                (struct coverage_note){NOTE_OTHER_RUNS, .text = copy_string(text)});
    VECTOR_SORT(&coverage->notes, compare_notes, NULL);
}

void coverage_finish(struct coverage *coverage) {
    for (size_t i = 0; i < coverage->notes.count; i++)
        free(coverage->notes.items[i].text);
    free(coverage->notes.items);
    *coverage = (struct coverage){0};
}
