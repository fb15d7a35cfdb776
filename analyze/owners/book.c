#include "analyze/owners/book.h"

#include "analyze/model/site.h"
#include "analyze/model/view.h"
#include "analyze/pages/capacity.h"
#include "analyze/pages/flows.h"

#include <stdlib.h>

struct book_key {
    struct traffic_key key;
    uint32_t host;
    const struct lineage *lineage; /* NULL where the row's fate is settled */
    uint32_t is_freed;
    uint16_t has_own_row, shares_block;
};

_Static_assert(sizeof(struct book_key) == sizeof(struct traffic_key) + 4 + sizeof(void *) + 8,
               "a key has no padding");

void book_init(struct book *book, struct catalog *catalog) {
    static const struct schema schema = {sizeof(struct book_key), sizeof(struct tally),
                                         .merges = {TALLY_MAXIMA}};
    *book = (struct book){.catalog = catalog};
    relation_init(&book->rows, &schema);
}

void book_finish(struct book *book) {
    relation_finish(&book->rows);
    lineages_finish(&book->lineages);
}

static void add_first_uses(struct first_uses *sums, const struct booked_life *life) {
    for (size_t i = 0; i < life->rows.count; i++) {
        const struct booked_row *const row = &life->rows.items[i];
        const bool is_cold = row->key.class == CLASS_COLD;
        sums->to_gpu += is_cold && row->key.leg == LEG_TO_GPU ? row->tally.bytes : 0;
        sums->to_host +=
            (is_cold || row->key.class == CLASS_OVERWRITTEN) && row->key.leg == LEG_TO_HOST
                ? row->tally.bytes
                : 0;
        sums->first_touched +=
            row->key.class == CLASS_FIRST_TOUCH && row->key.leg == LEG_FAULT ? row->tally.bytes : 0;
    }
}

/* Drops each direction of a first use that moved too little to report. Returns whether anything is
 * left of the row. */
static bool trim_first_use(const struct first_uses *sums, struct traffic_key *key) {
    if (key->class == CLASS_OVERWRITTEN)
        return sums->to_host >= COLD_BYTES_MIN;
    if (key->class != CLASS_COLD)
        return key->class != CLASS_FIRST_TOUCH || sums->first_touched >= COLD_BYTES_MIN;
    const bool to_gpu = sums->to_gpu >= COLD_BYTES_MIN, to_host = sums->to_host >= COLD_BYTES_MIN;
    set_pattern(key,
                pattern_of(key) & ~pattern_if(!to_gpu, FAULTS_TO_GPU | IS_PART | IS_SCATTERED) &
                    ~pattern_if(!to_host, FAULTS_TO_HOST | IS_PART_ON_HOST | IS_SCATTERED_ON_HOST));
    return key->leg == LEG_TO_GPU ? to_gpu : key->leg == LEG_TO_HOST ? to_host : to_gpu || to_host;
}

static struct lineage *enter_lineage(struct book *book, const struct booked_life *life,
                                     bool counts_as_free) {
    if (!life->path && !counts_as_free)
        return NULL;
    const uint64_t by_size = life->size << 1 | 1;
    struct lineage *const lineage =
        lineage_of(&book->lineages, life->path ? (uint64_t)life->line << 1 : by_size,
                   life->path ? (uint64_t)life->path << 1 : by_size, life->row);
    lineage->meets_gpu |= life->meets_gpu;
    add_first_uses(&lineage->first_uses, life);
    return lineage;
}

/* Adds one allocation's traffic to the book. Allocations without a stack can make a million rows.
 * So where such an allocation's first use is too small to report, it is kept only as possible
 * churn, together with all others of its size. */
void book_add_life(struct book *book, const struct booked_life *life) {
    struct first_uses own = {0};
    add_first_uses(&own, life);
    bool is_freed = life->is_freed &&
                    (life->has_slow_calls || own.to_gpu + own.to_host + own.first_touched > 0);
    struct lineage *const lineage = enter_lineage(book, life, is_freed);
    is_freed = is_freed && !has_outlived_churn(lineage, life->born);
    if (is_freed) {
        lineage_count_free(lineage, life->size, life->born, life->died);
        lineage->crossing_frees += life->crosses_once;
    }
    const uint32_t churning_row = lineage && life->has_own_row ? lineage->first_row : life->row;
    for (size_t i = 0; i < life->rows.count; i++) {
        const struct booked_row *const row = &life->rows.items[i];
        struct book_key key = {row->key, row->host,         lineage,
                               is_freed, life->has_own_row, life->shares_block};
        if (lineage)
            lineage->is_host_only |= row->key.class == CLASS_HOST_ONLY;
        if (!life->path && !trim_first_use(&own, &key.key)) {
            if (!is_freed || row->key.leg >= COSTLY_LEGS)
                continue;
            key.key.class = CLASS_CHURN;
            key.key.allocation = churning_row;
        }
        relation_add(&book->rows, &key, &row->tally);
    }
    if (!is_freed)
        return;
    struct tally freed = {.count = 1, .bytes = life->size};
    tally_date(&freed, book->catalog->process_values.kernels);
    relation_add(
        &book->rows,
        &(struct book_key){
            {churning_row, CLASS_CHURN, .leg = LEG_ALLOCATION}, 0, lineage, true, false, false},
        &freed);
}

/* Padding makes each array fault by itself, which costs more than it saves beyond a few. */
enum { PADDED_ARRAYS_MAX = 8 };

/* What one of the host's functions brings over again and again. */
struct host_function {
    uint64_t scalar_bytes;
    uint64_t arrays_on_shared_pages;
    bool drags; /* it wants an array for its own sake, and that has neighbours */
};

/* What the rows show together. */
struct survey {
    const struct process_values *process;
    struct map functions;
    struct map copies;     /* by line: its number of pageable copies, over all arrays */
    struct relation dates; /* of the rows that differ only by their regions, together */
    bool has_churn;
};

static struct host_function *function_at(const struct book *book, struct survey *survey,
                                         uint32_t stack) {
    const struct frame *const site =
        stack_frame(book->catalog->profile, stacks_from_site(&book->catalog->stacks, stack));
    const uint32_t name = site->function ? site->function : site->location;
    return map_ensure(&survey->functions, name, sizeof(struct host_function));
}

/* A loop may give each of its steps a region of another name. */
static uint32_t add_dates(struct survey *survey, struct traffic_key key,
                          const struct tally *tally) {
    key.code.region = key.code.after = key.pattern_low = key.pattern_high = 0;
    return relation_add(&survey->dates, &key,
                        &(struct tally){.earliness = tally->earliness,
                                        .lateness = tally->lateness,
                                        .occasions = tally->occasions});
}

static void survey_row(const struct book *book, struct survey *survey, const struct book_key *row,
                       const struct tally *tally) {
    const struct traffic_key *const key = &row->key;
    const bool is_own = key->class == CLASS_BOUNCING || key->class == CLASS_THRASHING;
    if (key->class == CLASS_PAGEABLE_COPY && key->leg == LEG_CALL) {
        const uint64_t line = kernel_key(&key->code);
        map_put_number(&survey->copies, line, map_get(&survey->copies, line).number + tally->count);
    }
    if (pattern_of(key) & BY_HEADERS || !(is_own || key->class == CLASS_SHARED_PAGE))
        return;
    if (is_own && row->shares_block && key->leg == LEG_TO_HOST && key->code.stack)
        function_at(book, survey, key->code.stack)->drags = true;
    if (key->leg != LEG_EXTENT || !row->host)
        return;
    struct host_function *const function = function_at(book, survey, row->host);
    function->scalar_bytes += pattern_of(key) & IS_SCALAR ? tally->bytes : 0;
    function->arrays_on_shared_pages += !is_own && tally->bytes > 0 ? tally->count : 0;
}

static void make_churn(const struct survey *survey, const struct book_key *row,
                       struct traffic_key *key) {
    const struct lineage *const lineage = row->lineage;
    const bool is_host_only = lineage->is_host_only && !lineage->meets_gpu &&
                              survey->process->traits & PROCESS_SEES_GPU_USE;
    key->class = CLASS_CHURN;
    key->allocation = row->has_own_row ? lineage->first_row : key->allocation;
    set_pattern(key, REPEATS | lineage_pattern(lineage) | pattern_if(is_host_only, NO_GPU_USE));
}

/* A function that touches many small arrays is working on data, and not on a few scalars. */
static void settle_by_host(const struct host_function *host, struct traffic_key *key) {
    pattern bits = pattern_of(key) & ~pattern_if(host->scalar_bytes > SCALAR_PART_BYTES, IS_SCALAR);
    if (key->class == CLASS_SHARED_PAGE)
        bits |= host->drags
                    ? IS_DRAGGED
                    : pattern_if(host->arrays_on_shared_pages > PADDED_ARRAYS_MAX, IS_ONE_OF_MANY);
    set_pattern(key, bits);
}

/* Returns whether the row has a class in the end. */
static bool settle(const struct book *book, struct survey *survey, const struct book_key *row,
                   struct traffic_key *key) {
    *key = row->key;
    /* Pinning a buffer costs more than one or two copies would gain. */
    if (key->class == CLASS_PAGEABLE_COPY && key->leg == LEG_CALL &&
        map_get(&survey->copies, kernel_key(&key->code)).number < STEPS_MIN)
        return false;
    const bool is_by_headers = pattern_of(key) & BY_HEADERS;
    const bool is_new_memory = is_first_use(key->class) || key->class == CLASS_HOST_ONLY ||
                               key->class == CLASS_OVERWRITTEN;
    if (row->is_freed && lineage_churns(row->lineage) &&
        (is_new_memory || is_by_headers || key->class == CLASS_CHURN)) {
        make_churn(survey, row, key);
        return key->leg < COSTLY_LEGS || key->leg == LEG_ALLOCATION;
    }
    if (key->class == CLASS_CHURN)
        return !row->lineage && !is_by_headers;
    if (is_by_headers && survey->has_churn) {
        key->class = CLASS_SHARED_PAGE;
        set_pattern(key, BY_HEADERS | IS_DRAGGED | REPEATS);
        return true;
    }
    const bool may_miss_use = !(survey->process->traits & PROCESS_SEES_GPU_USE);
    set_pattern(key, pattern_of(key) & ~BY_HEADERS &
                         ~pattern_if(key->class == CLASS_WASTED && may_miss_use, MAY_BE_UNUSED));
    if (row->host)
        settle_by_host(function_at(book, survey, row->host), key);
    if (key->class == CLASS_HOST_ONLY) {
        set_pattern(key, pattern_if(row->lineage && row->lineage->meets_gpu, HAS_SIBLINGS_ON_GPU));
        return !may_miss_use;
    }
    return !row->lineage || trim_first_use(&row->lineage->first_uses, key);
}

/* Stalls that other work hid cost nothing, and those inside cudaMemcpy are that call's. */
static struct process_values burden_of(const struct book *book, uint64_t explicit_stall_ns) {
    struct metrics faulted = book->metrics;
    faulted.value[METRIC_COPY_NS] -=
        prorate(faulted.value[METRIC_COPY_NS], faulted.value[METRIC_USER_PREFETCH_BYTES],
                metrics_bytes_moved(&faulted));
    const uint64_t harmless_ns = book->hidden_ns + explicit_stall_ns;
    const uint64_t by_faults = time_lost(&faulted), by_all = time_lost(&book->metrics);
    return (struct process_values){
        .fault_ns = MAX(by_faults - MIN(by_faults, harmless_ns), book->host_wait_ns),
        .exposed_ns = book->exposed_ns,
        .traffic_ns = by_all - MIN(by_all, harmless_ns)};
}

static bool final_row(const struct book *book, struct survey *survey, const struct refiner *refiner,
                      uint32_t id, struct booked_row *row) {
    if (!settle(book, survey, relation_key(&book->rows, id), &row->key))
        return false;
    relation_values(&book->rows, id, &row->tally);
    if (row->key.code.region && row->tally.earliness) {
        const struct book_key *const booked = relation_key(&book->rows, id);
        struct tally dates;
        relation_values(&survey->dates, add_dates(survey, booked->key, &(struct tally){0}), &dates);
        row->tally.occasions = 0;
        tally_add(&row->tally, &dates);
    }
    refiner->refine(refiner->context, &row->key, &row->tally);
    return true;
}

void book_close(struct book *book, const struct process_values *process,
                const struct refiner *refiner) {
    struct survey survey = {process, .has_churn = any_lineage_churns(&book->lineages)};
    static const struct schema dates = {sizeof(struct traffic_key), sizeof(struct tally),
                                        .merges = {TALLY_MAXIMA}};
    relation_init(&survey.dates, &dates);
    const uint32_t count = relation_count(&book->rows);
    struct booked_row row;
    for (uint32_t id = 1; id <= count; id++) {
        const struct book_key *const key = relation_key(&book->rows, id);
        relation_values(&book->rows, id, &row.tally);
        survey_row(book, &survey, key, &row.tally);
        if (key->key.code.region)
            add_dates(&survey, key->key, &row.tally);
        if (key->key.leg != LEG_CALL)
            refiner->see(refiner->context, &key->key.code, &row.tally);
    }
    uint64_t all_ns = 0;
    for (uint32_t id = 1; id <= count; id++)
        all_ns += final_row(book, &survey, refiner, id, &row) ? tally_all_waits_ns(&row.tally) : 0;
    struct process_values burden = burden_of(book, process->explicit_stall_ns);
    for (uint32_t id = 1; id <= count; id++) {
        if (!final_row(book, &survey, refiner, id, &row))
            continue;
        tally_fit_waits(&row.tally, process_recorded_ns(process), all_ns);
        burden.curable_ns += is_first_use(row.key.class)
                                 ? row.tally.gpu_spared_ns + row.tally.host_spared_ns
                                 : tally_wait_ns(&row.tally);
        if (row.key.leg == LEG_IN_PLACE)
            burden.in_place_ns += tally_all_waits_ns(&row.tally) + row.tally.above_ns;
        profile_add(book->catalog->profile, TABLE_TRAFFIC, &row.key, &row.tally);
    }
    profile_add(book->catalog->profile, TABLE_PROCESSES, &book->catalog->process_key, &burden);
    map_finish_with(&survey.functions, free);
    map_finish(&survey.copies);
    relation_finish(&survey.dates);
}
