#include "analyze/model/notes.h"

#include "analyze/base/buffer.h"
#include "analyze/base/strings.h"
#include "analyze/base/units.h"
#include "analyze/model/portion.h"
#include "analyze/model/site.h"
#include "lib/format/number_list.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SPANS_LISTED = 8, RUNS_LISTED = 6, RANKS_MAX = 1 << 24 };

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

/* Writes ascending numbers as "0-3, 7", up to a few spans. */
struct spans {
    struct buffer text;
    uint64_t count;
    uint32_t first, last, written;
};

static void spans_flush(struct spans *spans) {
    if (spans->count == 0 || spans->written++ > SPANS_LISTED)
        return;
    buffer_add(&spans->text, spans->written > 1 ? ", " : "");
    if (spans->written > SPANS_LISTED)
        buffer_add(&spans->text, "...");
    else
        buffer_printf(&spans->text, spans->last > spans->first ? "%u-%u" : "%u", spans->first,
                      spans->last);
}

static void spans_add(struct spans *spans, uint32_t number) {
    if (spans->count > 0 && number == spans->last)
        return;
    if (spans->count == 0 || number != spans->last + 1) {
        spans_flush(spans);
        spans->first = number;
    }
    spans->last = number;
    spans->count++;
}

static void spans_finish(struct spans *spans, struct buffer *out) {
    spans_flush(spans);
    buffer_printf(out, "%s %s", spans->count > 1 ? "ranks" : "rank", buffer_string(&spans->text));
    buffer_finish(&spans->text);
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

struct job {
    uint32_t name;
    uint64_t size;
    const char *recorded;
    struct map ranks;
};

static void note_missing_ranks(struct builder *builder, const struct job *job, const char *wanted) {
    struct spans missing = {0};
    for (uint32_t rank = 0; rank < MIN(job->size, RANKS_MAX); rank++) {
        if (map_get(&job->ranks, rank).number == 0 &&
            (!wanted || um_number_list_holds(wanted, rank)) &&
            (!job->recorded || um_number_list_holds(job->recorded, rank)))
            spans_add(&missing, rank);
    }
    if (missing.count == 0)
        return;
    buffer_add(&builder->text, "No log from ");
    spans_finish(&missing, &builder->text);
    buffer_printf(&builder->text,
                  " of %" PRIu64
                  ". A rank that never uses CUDA writes no log; otherwise gather the "
                  "logs from node-local folders, or see the job's stderr. --rank limits the report "
                  "to the ranks that you have.",
                  job->size);
    end_note(builder, NOTE_MISSING_RANKS);
}

static int compare_jobs(const void *a, const void *b, void *profile) {
    return profile_compare(profile, TABLE_STRINGS, ((const struct job *)a)->name,
                           ((const struct job *)b)->name);
}

static void note_mixed_runs(struct builder *builder, struct job *jobs, size_t count) {
    sort(jobs, count, sizeof *jobs, compare_jobs, builder->profile);
    buffer_printf(&builder->text,
                  "The inputs come from %zu different runs, and their figures are added "
                  "together. Choose one with --run latest or --run NAME, or compare two with "
                  "um-report diff. The runs are ",
                  count);
    for (size_t i = 0; i < MIN(count, RUNS_LISTED); i++)
        buffer_printf(&builder->text, "%s%s", i > 0 ? ", " : "",
                      jobs[i].name ? profile_string(builder->profile, jobs[i].name) : "(unnamed)");
    buffer_add(&builder->text, count > RUNS_LISTED ? " and more." : ".");
    end_note(builder, NOTE_MIXED_RUNS);
}

static void check_jobs(struct builder *builder, const char *wanted) {
    const struct profile *const profile = builder->profile;
    VECTOR(struct job) jobs = {0};
    struct map positions = {0};
    bool has_copies = false;
    for (size_t i = 0; i < builder->run->processes.count; i++) {
        const uint32_t id = builder->run->processes.items[i];
        const struct process *const key = profile_key(profile, TABLE_PROCESSES, id);
        struct process_values values;
        profile_values(profile, TABLE_PROCESSES, id, &values);
        has_copies |= values.copies > 1 && key->pid != 0;
        /* A log cut before its process record belongs to no known run. */
        if (key->pid == 0 && key->run == 0)
            continue;
        if (map_get(&positions, key->run).number == 0) {
            VECTOR_PUSH(&jobs, (struct job){.name = key->run});
            map_put_number(&positions, key->run, jobs.count);
        }
        struct job *const job = &jobs.items[map_get(&positions, key->run).number - 1];
        job->size = MAX(job->size, values.ranks);
        job->recorded =
            key->recorded_ranks ? profile_string(profile, key->recorded_ranks) : job->recorded;
        if (key->is_ranked)
            map_put_number(&job->ranks, key->rank, 1);
    }
    for (size_t i = 0; i < jobs.count; i++) {
        note_missing_ranks(builder, &jobs.items[i], wanted);
        map_finish(&jobs.items[i].ranks);
    }
    builder->coverage->runs = MAX(jobs.count, 1);
    if (jobs.count > 1)
        note_mixed_runs(builder, jobs.items, jobs.count);
    if (has_copies) {
        buffer_add(&builder->text,
                   "Some process is in the inputs twice, as a copy or in a summary, "
                   "and is counted twice.");
        end_note(builder, NOTE_MIXED_RUNS);
    }
    map_finish(&positions);
    free(jobs.items);
}

static bool has_incomplete_note(const struct coverage *coverage) {
    for (size_t i = 0; i < coverage->notes.count; i++) {
        if (coverage->notes.items[i].makes_incomplete)
            return true;
    }
    return false;
}

static void check_measurements(struct builder *builder) {
    const struct run *const run = builder->run;
    if (!(run->measured >> METRIC_HTOD_BYTES & 1) && !has_incomplete_note(builder->coverage)) {
        buffer_add(&builder->text, run->features & UM_FEATURE_CUDA
                                       ? "The program never created a CUDA context, so nothing was "
                                         "measured."
                                       : "The program never initialised CUDA, so nothing was "
                                         "measured. If it should have, run um-record --check.");
        end_note(builder, UM_NOTE_COUNTERS_UNAVAILABLE);
    }
    if (run->features & UM_FEATURE_SYSTEM_MEMORY &&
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
               "On this coherent machine the CPU and GPU can use each other's memory "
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
    check_pools(&builder, facts);
    VECTOR_SORT(&coverage->notes, compare_notes, NULL);
    coverage->is_complete = !has_incomplete_note(coverage);
}

void coverage_finish(struct coverage *coverage) {
    for (size_t i = 0; i < coverage->notes.count; i++)
        free(coverage->notes.items[i].text);
    free(coverage->notes.items);
    *coverage = (struct coverage){0};
}
