/* From an allocation's facts to its situation, and on to a finding's advice. */
#include "analyze/findings/diagnosis.h"

#include "analyze/base/strings.h"
#include "analyze/model/site.h"

#define ADVICE_CALLS                                                                \
    (CALL_READ_MOSTLY | CALL_PREFER_GPU | CALL_PREFER_HOST | CALL_ACCESSED_BY_GPU | \
     CALL_ACCESSED_BY_HOST)

/* Less than a page at a time is an end that moved with a neighbour's prefetch. */
static bool was_prefetched(const struct diagnosis *diagnosis, enum fact fact) {
    const struct tally moved = sum_of(diagnosis, fact);
    return moved.count > 0 && moved.bytes / moved.count >=
                                  MIN(diagnosis->run->page_size, size_of(diagnosis).size_bytes);
}

uint32_t calls_made(const struct diagnosis *diagnosis) {
    uint32_t calls = 0;
    for (enum fact fact = FACT_PREFETCH_TO_GPU_CALL; fact <= FACT_ACCESSED_BY_HOST_CALL; fact++)
        calls |= (uint32_t)has_fact(diagnosis, fact) << (fact - FACT_PREFETCH_TO_GPU_CALL);
    /* Imports show a prefetch only by what it moved, and advice only as a call without arguments.
     */
    if (diagnosis->run->origins & ~(1U << UM_ORIGIN_COLLECTOR)) {
        calls |= was_prefetched(diagnosis, FACT_PREFETCHED_TO_GPU) ? CALL_PREFETCH_TO_GPU : 0;
        calls |= was_prefetched(diagnosis, FACT_PREFETCHED_TO_HOST) ? CALL_PREFETCH_TO_HOST : 0;
    }
    return calls | (diagnosis->run->blind_calls >> UM_CALL_ADVISE & 1 ? ADVICE_CALLS : 0);
}

_Static_assert(CALL_ACCESSED_BY_HOST ==
                   1 << (FACT_ACCESSED_BY_HOST_CALL - FACT_PREFETCH_TO_GPU_CALL),
               "the calls are in the order of their facts");

/* The driver duplicates no system memory. */
bool is_only_read(const struct diagnosis *diagnosis) {
    return has_fact(diagnosis, FACT_GPU_READ) && !has_fact(diagnosis, FACT_HOST_WRITE) &&
           !has_fact(diagnosis, FACT_GPU_WRITE) && !has_fact(diagnosis, FACT_UNKNOWN_ACCESS) &&
           kind_of(diagnosis) != KIND_SYSTEM && !diagnosis->index->has_holes;
}

static bool may_write(const struct diagnosis *diagnosis, enum fact reads, enum fact writes) {
    return has_fact(diagnosis, writes) || !has_fact(diagnosis, reads) ||
           has_fact(diagnosis, FACT_UNKNOWN_ACCESS) || diagnosis->index->has_holes;
}

bool is_unused_by_kernels(const struct diagnosis *diagnosis) {
    static const enum fact uses[] = {FACT_ARRIVAL,  FACT_RETURN,    FACT_REPEAT,     FACT_HOP,
                                     FACT_GPU_READ, FACT_GPU_WRITE, FACT_FIRST_TOUCH};
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        if (has_fact(diagnosis, uses[i]))
            return false;
    }
    return !diagnosis->index->has_holes && sum_of(diagnosis, FACT_REFETCH).bytes ==
                                               sum_of(diagnosis, FACT_REFETCH_BY_PREFETCH).bytes;
}

static bool is_libc_copy(const char *function, const char *module) {
    return function ? strstr(function, "memcpy") || strstr(function, "memmove")
                    : has_prefix(file_name_of(or_empty(module)), "libc.so");
}

enum answer host_is_mpi(const struct diagnosis *diagnosis) {
    const struct profile *const profile = diagnosis->profile;
    const struct fact_key *const key = facts_heaviest(diagnosis->facts, FACT_DEPARTURE);
    if (!key || key->stack == 0)
        return ANSWER_NO;
    const uint32_t site = stack_from_site(profile, key->stack);
    const bool has_site = stack_is_users(profile, site);
    for (uint32_t id = key->stack; id != 0 && !(has_site && id == site);
         id = stack_caller(profile, id)) {
        const struct frame *const frame = stack_frame(profile, id);
        if (is_mpi_frame(profile_string(profile, frame->function),
                         profile_string(profile, frame->module)))
            return ANSWER_YES;
    }
    const struct frame *const frame = stack_frame(profile, key->stack);
    return !has_site && diagnosis->setting.uses_mpi &&
                   is_libc_copy(profile_string(profile, frame->function),
                                profile_string(profile, frame->module))
               ? ANSWER_MAYBE
               : ANSWER_NO;
}

static enum fit fit_of(const struct diagnosis *diagnosis, uint64_t bytes) {
    static const enum fact fetches[] = {FACT_ARRIVAL, FACT_RETURN, FACT_REFETCH, FACT_FIRST_TOUCH};
    const struct capacity *const capacity = &diagnosis->setting.capacity;
    const uint64_t room = capacity->room_bytes ? capacity->room_bytes : capacity->gpu_bytes;
    enum fit fit = room > 0 && bytes > room ? FIT_TOO_LARGE : FIT_WELL;
    /* The room is not known in a summary from release 0.1, nor where records were lost. */
    if (has_fact(diagnosis, FACT_EVICTION) && capacity->room_bytes == 0)
        fit = MIN(fit, FIT_DOUBTFUL);
    for (size_t i = 0; i < COUNT_OF(fetches) && capacity->has_evictions; i++) {
        const struct facts facts = facts_only(diagnosis->facts, fetches[i]);
        for (size_t k = 0; k < facts.count; k++) {
            fit = MIN(fit, kernel_fit(&diagnosis->setting, facts_key(facts, k)));
            /* Nothing shows whether a kernel had used what it evicted for good. */
            if (capacity->excess_bytes == 0 &&
                kernel_evicts(&diagnosis->setting, facts_key(facts, k)))
                fit = MIN(fit, FIT_DOUBTFUL);
        }
    }
    return fit;
}

/* An inferred range counts its steps in each block, so there they say nothing. */
static bool varies_by_step(const struct diagnosis *diagnosis, uint64_t bytes) {
    const struct tally steps = sum_of(diagnosis, FACT_FETCHING_STEP);
    const struct allocation_values size = size_of(diagnosis);
    const uint64_t mean = prorate(bytes, size.total_bytes / size.instances, size.size_bytes);
    return steps.count > 0 && !diagnosis->index->has_holes && kind_of(diagnosis) != KIND_INFERRED &&
           steps.bytes / steps.count < mean - mean / 4;
}

/* A prefetch of all of it to each GPU in turn would drag it between them. */
static bool is_split_between_gpus(const struct diagnosis *diagnosis) {
    if (profile_count(diagnosis->profile, TABLE_DEVICE_USERS) <= diagnosis->run->active_processes)
        return false;
    uint32_t device = 0;
    for (size_t i = 0; i < diagnosis->facts.count; i++) {
        const struct fact_key *const key = facts_key(diagnosis->facts, i);
        if (key->device != 0 && device != 0 && key->device != device)
            return true;
        device = key->device ? key->device : device;
    }
    return false;
}

static bool is_view_constructor(const struct diagnosis *diagnosis, enum fact fact) {
    const struct fact_key *const key = facts_heaviest(diagnosis->facts, fact);
    const char *const kernel =
        or_empty(key ? profile_string(diagnosis->profile, key->kernel) : NULL);
    return has_prefix(kernel, "Kokkos::View::initialization") || strstr(kernel, "ViewValueFunctor");
}

/* A View's own allocation may hold no name, but its stack or its kernels show Kokkos. */
static bool is_view(const struct diagnosis *diagnosis, const struct allocation *key) {
    const struct profile *const profile = diagnosis->profile;
    const struct fact_key *const user =
        key->stack ? NULL : facts_heaviest(diagnosis->facts, FACT_ARRIVAL);
    return size_of(diagnosis).traits & ALLOCATION_IS_VIEW ||
           (user && strstr(or_empty(profile_string(profile, user->kernel)), "Kokkos::Impl::"));
}

static enum language language_of(const struct diagnosis *diagnosis, const struct allocation *key) {
    static const enum fact uses[] = {FACT_DEPARTURE, FACT_ARRIVAL, FACT_FIRST_TOUCH};
    enum language language = language_of_stack(diagnosis->profile, key->stack);
    language = language || key->stack ? language : diagnosis->setting.language;
    for (size_t i = 0; i < COUNT_OF(uses) && !language && !key->stack; i++) {
        const struct fact_key *const use = facts_heaviest(diagnosis->facts, uses[i]);
        language = language_of_stack(diagnosis->profile, use ? use->stack : 0);
    }
    return language;
}

/* A line that several rows share has one variable for all of them, so none of them gets it. */
static const char *variable_of(const struct diagnosis *diagnosis, const struct allocation *key,
                               bool is_view) {
    const struct source_line *const line = source_of(diagnosis->sources, diagnosis->allocation);
    const bool is_own =
        map_get(&diagnosis->rows_by_line, key->caller ? key->caller : key->site).number == 1;
    if (!line->variable || !is_own || line->is_view != is_view)
        return is_view ? "view" : "ptr";
    return line->variable;
}

struct situation situation_of(const struct diagnosis *diagnosis, enum problem problem,
                              uint32_t marks) {
    const struct run_setting *const setting = &diagnosis->setting;
    struct situation situation = {problem, setting->platform, setting->capacity, .fit = FIT_WELL};
    const struct allocation *const key =
        profile_key(diagnosis->profile, TABLE_ALLOCATIONS, diagnosis->allocation);
    if (!key)
        return situation;
    const struct allocation_values size = size_of(diagnosis);
    const bool is_piece = diagnosis->family != 0 && diagnosis->family != diagnosis->allocation;
    situation.kind = key->kind;
    situation.is_in_constructor =
        problem == PROBLEM_COLD && (is_view_constructor(diagnosis, FACT_FIRST_TOUCH) ||
                                    is_view_constructor(diagnosis, FACT_ARRIVAL));
    situation.is_view = situation.is_in_constructor || is_view(diagnosis, key);
    situation.language = situation.is_view ? LANGUAGE_CXX : language_of(diagnosis, key);
    situation.variable = variable_of(diagnosis, key, situation.is_view);
    situation.is_pooled = size.traits & ALLOCATION_IS_POOLED;
    situation.has_offsets =
        key->kind != KIND_INFERRED && size.total_bytes == size.size_bytes * size.instances;
    situation.size_bytes = size.size_bytes;
    situation.pieces = is_piece ? size.instances : 0;
    situation.part = situation.host_part =
        portion_of(diagnosis->index, diagnosis->allocation, marks);
    situation.kept_bytes = map_get(&setting->kept_bytes, diagnosis->allocation).number;
    situation.calls_made = calls_made(diagnosis);
    const uint64_t bytes = situation.part.bytes ? situation.part.bytes : size.size_bytes;
    situation.fit = fit_of(diagnosis, bytes);
    /* One prefetch serves all steps only if the data then stays on the GPU. What bounces has a
     * finding of its own. */
    const uint64_t trips = sum_of(diagnosis, FACT_RETURN).peak;
    const bool stays = problem == PROBLEM_COLD && !has_fact(diagnosis, FACT_EVICTION) &&
                       (trips == 0 || trips >= TRIPS_MIN);
    situation.varies_by_step = !stays && varies_by_step(diagnosis, bytes);
    situation.has_several_gpus = is_split_between_gpus(diagnosis);
    situation.varies_by_step |= situation.has_several_gpus;
    situation.is_only_read = is_only_read(diagnosis);
    situation.both_write = may_write(diagnosis, FACT_HOST_READ, FACT_HOST_WRITE) &&
                           may_write(diagnosis, FACT_GPU_READ, FACT_GPU_WRITE);
    situation.has_atomics = has_fact(diagnosis, FACT_ATOMIC) || setting->has_stray_atomics;
    return situation;
}

struct situation bouncing_situation(const struct diagnosis *diagnosis, enum problem problem) {
    const bool bounces = sum_of(diagnosis, FACT_RETURN).peak >= TRIPS_MIN;
    struct situation situation =
        situation_of(diagnosis, problem,
                     1U << (bounces ? MARK_BOUNCED : MARK_THRASHED) |
                         (problem == PROBLEM_THRASHING ? 1U << MARK_THRASHED : 0));
    situation.moves_to_gpu = situation.moves_to_host = true;
    situation.host_varies = situation.varies_by_step;
    situation.host_is_mpi = host_is_mpi(diagnosis);
    situation.shares_page = bounces_with_its_page(diagnosis->facts);
    return situation;
}

void advise(const struct diagnosis *diagnosis, struct finding *finding, struct situation *situation,
            const struct tally *involved) {
    struct buffer to_gpu = {0}, to_host = {0}, advice = {0}, device_site = {0}, pool = {0};
    add_place(diagnosis, &to_gpu, FACT_PREFETCH_TO_GPU_CALL);
    add_place(diagnosis, &to_host, FACT_PREFETCH_TO_HOST_CALL);
    add_place(diagnosis, &advice,
              situation->problem == PROBLEM_MISPLACED ? FACT_PREFER_GPU_CALL
                                                      : FACT_READ_MOSTLY_CALL);
    if (diagnosis->setting.device_site)
        add_place_of(diagnosis, &device_site, diagnosis->setting.device_site);
    if (situation->pieces > 0)
        add_name(diagnosis, &pool, allocation_label(diagnosis->profile, diagnosis->family));
    situation->places =
        (struct places){buffer_string(&to_gpu), buffer_string(&to_host), buffer_string(&advice),
                        buffer_string(&device_site), buffer_string(&pool)};
    const struct plan plan = plan_for(situation);
    finding->steps = allocate(plan.count, sizeof *finding->steps);
    finding->step_count = plan.count;
    memcpy(finding->steps, plan.steps, plan.count * sizeof *plan.steps);
    finding->cure = plan_cure(&plan, situation);
    finding->saving = saving_of(diagnosis->run, involved, finding->cure);
    advice_text_init(&finding->advice, &plan, situation);
    situation->places = (struct places){0};
    struct buffer *const texts[] = {&to_gpu, &to_host, &advice, &device_site, &pool};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buffer_finish(texts[i]);
}
