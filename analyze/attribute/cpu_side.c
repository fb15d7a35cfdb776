/* CUPTI gives a CPU fault's address and instruction, but no thread and no stack. Those come from
 * the perf sample of the same page that is nearest in time. A fault without a sample gets its
 * callers from fault_callers.c.
 *
 * A migration to the host does not say which fault it serves. So the recent faults are kept, and
 * it takes the code of the latest one whose page it moves, or whose page it lies beside. */
#include "analyze/attribute/cpu_side.h"

#include "analyze/attribute/access.h"
#include "analyze/attribute/window.h"
#include "analyze/base/numbers.h"
#include "analyze/cost/constants.h"
#include "analyze/model/notes.h"
#include "analyze/model/site.h"
#include "analyze/pages/gaps.h"
#include "analyze/symbols/frame_role.h"

enum {
    FAULTS_KEPT = 1024,
    EVENTS_SEARCHED = 1024,
    SWEEP_FAULTS_SEARCHED = 16,
    AFTER_GPU_WORK_NS = 1000000,
    RETRY_NS = 1000000,
    DESCHEDULED_NS = 100000000,
    OLD_SAMPLES_KEPT = 64,
};

struct recent_fault {
    uint64_t time;
    uint64_t own_time; /* differs where it was taken early, for a migration stamped before it */
    uint64_t page;
    uint64_t pc;
    struct context_id context;
    bool has_callers;
    bool is_served;
};

struct sample {
    uint64_t time;
    uint64_t page;
    uint64_t pc;
    uint32_t thread;
    uint32_t log_stack;
    bool is_matched;
    bool is_counted;
};

void cpu_side_init(struct cpu_side *side, struct scene *scene, int file) {
    side->scene = scene;
    fault_callers_init(&side->fault_callers, &scene->catalog, file);
    side->cpu_faults.item_size = sizeof(struct recent_fault);
    side->samples.item_size = sizeof(struct sample);
}

void cpu_side_finish(struct cpu_side *side) {
    if (side->scene->seen.has_guessed_threads)
        catalog_note(
            &side->scene->catalog, NOTE_INFERRED_THREAD,
            "CUPTI names no thread for CPU faults, and several threads were at work. So "
            "faults that were not sampled have no thread, and a region only if all threads "
            "were in it.",
            0, NULL);
    deque_finish(&side->cpu_faults);
    deque_finish(&side->samples);
    fault_callers_finish(&side->fault_callers);
}

static struct context_id context_at_time(struct cpu_side *side, uint32_t thread, uint32_t stack,
                                         uint64_t time) {
    struct scene *const scene = side->scene;
    scene->seen.has_guessed_threads |= thread == 0 && scene->regions.live_threads > 1;
    struct place place = regions_of_fault(&scene->regions, thread);
    place.is_outside = window_is_closed_at(scene, time);
    struct stacks *const stacks = &scene->catalog.stacks;
    struct context context = context_at(place, stack);
    if (stack && !stack_is_users(stacks->profile, stacks_from_site(stacks, stack)))
        context.after = stacks_resolve(stacks, scene->operations.last_launch_stack);
    return accounts_context(&scene->accounts, context);
}

struct context_id context_on_host(struct cpu_side *side, uint32_t thread, uint32_t stack) {
    return context_at_time(side, thread, stack, 0);
}

static bool is_in_openmp(const struct profile *profile, uint32_t stack) {
    for (; stack != 0; stack = stack_caller(profile, stack)) {
        if (is_openmp_runtime(profile_string(profile, stack_frame(profile, stack)->module)))
            return true;
    }
    return false;
}

void announce_fault_sample(struct cpu_side *side, const struct um_event *event) {
    const struct um_fault_sample *const record = &event->fault_sample;
    if (record->thread != 0 && !regions_know_thread(&side->scene->regions, record->thread))
        regions_add_faulting_thread(
            &side->scene->regions, record->thread,
            is_in_openmp(side->scene->catalog.profile,
                         stacks_resolve(&side->scene->catalog.stacks, record->stack)));
    *(struct sample *)deque_push(&side->samples) =
        (struct sample){.time = event->time,
                        .page = page_of(side->scene, record->address),
                        .pc = stacks_innermost_pc(&side->scene->catalog.stacks, record->stack),
                        .thread = record->thread,
                        .log_stack = record->stack};
}

/* The nearest unmatched sample of the same page, and of the same instruction if there is one. */
static struct sample *nearest_sample(const struct cpu_side *side, const struct um_event *fault) {
    const struct deque *const samples = &side->samples;
    struct sample *nearest = NULL;
    uint64_t before = side->samples_applied;
    uint64_t after = side->samples_applied;
    while (before > samples->head || after < samples->tail) {
        struct sample *const earlier =
            before > samples->head ? deque_at(samples, before - 1) : NULL;
        struct sample *const later = after < samples->tail ? deque_at(samples, after) : NULL;
        const bool takes_earlier = !later || (earlier && distance(earlier->time, fault->time) <=
                                                             distance(later->time, fault->time));
        struct sample *const sample = takes_earlier ? earlier : later;
        before -= takes_earlier;
        after += !takes_earlier;
        if (!sample || distance(sample->time, fault->time) > clock_tolerance_ns)
            break;
        if (sample->is_matched || sample->page != page_of(side->scene, fault->cpu_fault.address))
            continue;
        /* Some CUPTI versions are reported to give only the low half of the address. */
        if ((uint32_t)sample->pc == (uint32_t)fault->cpu_fault.pc)
            return sample;
        nearest = nearest ? nearest : sample;
    }
    return nearest;
}

/* Where only some faults have samples, the nearest one can belong to another fault of that page. */
static bool has_nearer_fault(const struct cpu_side *side, const struct sample *sample,
                             uint64_t time) {
    const uint64_t gap = distance(sample->time, time);
    for (uint64_t i = side->cpu_faults.tail; i-- > side->cpu_faults.head;) {
        const struct recent_fault *const fault = deque_at(&side->cpu_faults, i);
        if (fault->own_time + gap < sample->time)
            break;
        if (fault->page == sample->page && distance(fault->own_time, sample->time) < gap)
            return true;
    }
    const struct event_ring *const ahead = &side->scene->window.ahead[UM_STREAM_UM];
    for (uint64_t i = ahead->head; i < MIN(ahead->tail, ahead->head + EVENTS_SEARCHED); i++) {
        const struct um_event *const event = ring_at(ahead, i);
        if (event->time > sample->time + gap)
            break;
        if (event->type == UM_EVENT_CPU_FAULT && distance(event->time, sample->time) < gap &&
            page_of(side->scene, event->cpu_fault.address) == sample->page)
            return true;
    }
    return false;
}

/* A thread can be descheduled between the kernel's sample and the driver's record. Where every
 * fault is sampled, the page's last sample is then still this fault's, if no other has taken it. */
static struct sample *delayed_sample(const struct cpu_side *side, const struct um_event *fault) {
    for (uint64_t i = side->samples_applied;
         i-- > side->samples.head && side->samples_applied - i <= OLD_SAMPLES_KEPT;) {
        struct sample *const sample = deque_at(&side->samples, i);
        if (sample->page == page_of(side->scene, fault->cpu_fault.address))
            return !sample->is_matched && !sample->is_counted &&
                           fault->time - sample->time <= DESCHEDULED_NS &&
                           (uint32_t)sample->pc == (uint32_t)fault->cpu_fault.pc
                       ? sample
                       : NULL;
    }
    return NULL;
}

static struct sample *sample_for(const struct cpu_side *side, const struct um_event *fault) {
    struct sample *const sample = nearest_sample(side, fault);
    if (!side->fault_callers.is_sampling_partial)
        return sample ? sample : delayed_sample(side, fault);
    const bool is_anothers = sample && ((uint32_t)sample->pc != (uint32_t)fault->cpu_fault.pc ||
                                        has_nearer_fault(side, sample, fault->time));
    return is_anothers ? NULL : sample;
}

static bool is_in(const struct unsampled_fault *fault, uint64_t page) {
    return page >= fault->first_page && page < fault->end;
}

/* Either direction counts, because memcpy also copies from the end downwards. */
static bool is_step(uint64_t from, uint64_t to) {
    return from != to && distance(from, to) <= DRIVER_BLOCK_SIZE;
}

/* Whether this fault belongs to the same call as the one before it. A routine such as memcpy
 * starts with other instructions than its loop has, so the same instruction on a nearby page means
 * that the loop is still running. */
static bool continues_sweep(const struct cpu_side *side, const struct unsampled_fault *fault,
                            uint64_t time) {
    const struct deque *const faults = &side->cpu_faults;
    for (uint64_t i = faults->tail;
         i-- > faults->head && faults->tail - i <= SWEEP_FAULTS_SEARCHED;) {
        const struct recent_fault *const last = deque_at(faults, i);
        if (is_in(fault, last->page) && last->own_time != time)
            return last->has_callers && last->pc == fault->pc && is_step(last->page, fault->page) &&
                   last->own_time > side->scene->operations.last_launch;
    }
    return false;
}

/* Whether every fault of the allocation, up to a later sample, is a further step of this one's. */
static bool sweeps_to(const struct cpu_side *side, const struct unsampled_fault *fault,
                      uint64_t time, const struct sample *sample) {
    const struct event_ring *const ahead = &side->scene->window.ahead[UM_STREAM_UM];
    uint64_t reached = fault->page;
    for (uint64_t i = ahead->head; i < ahead->tail && ring_at(ahead, i)->time < sample->time; i++) {
        const struct um_event *const event = ring_at(ahead, i);
        if (i - ahead->head == EVENTS_SEARCHED || event->type == UM_EVENT_GPU_FAULT)
            return false;
        const uint64_t page = page_of(side->scene, event->cpu_fault.address);
        if (event->type != UM_EVENT_CPU_FAULT || event->time <= time || !is_in(fault, page))
            continue;
        if (event->cpu_fault.pc != fault->pc || !is_step(reached, page))
            return false;
        reached = page;
    }
    return reached == sample->page || is_step(reached, sample->page);
}

static bool leads_to_sample(const struct cpu_side *side, const struct unsampled_fault *fault,
                            uint64_t time) {
    for (uint64_t i = side->samples_applied; i < side->samples.tail; i++) {
        const struct sample *const sample = deque_at(&side->samples, i);
        if (sample->time > time && is_in(fault, sample->page))
            return (uint32_t)sample->pc == (uint32_t)fault->pc && sample->page != fault->page &&
                   sweeps_to(side, fault, time, sample);
    }
    return false;
}

/* The collector turns sampling back on right after GPU work, even during a flood of faults. */
static bool follows_gpu_work(const struct cpu_side *side, uint64_t time) {
    return MIN(distance(time, side->scene->operations.last_launch),
               distance(time, side->scene->operations.kernels_ended)) <= AFTER_GPU_WORK_NS;
}

static uint32_t infer_callers(struct cpu_side *side, const struct um_event *event,
                              uint32_t instruction) {
    const uint64_t page = page_of(side->scene, event->cpu_fault.address);
    const struct instance *const root = instance_overlapping(
        &side->scene->allocations.live, page, range_end(page, page_size_of(side->scene)));
    if (!root)
        return instruction;
    struct unsampled_fault fault = {.pc = event->cpu_fault.pc,
                                    .page = page,
                                    .first_page = page_of(side->scene, root->base),
                                    .end = root->end,
                                    .instruction = instruction,
                                    .is_in_flood =
                                        side->is_in_flood && !follows_gpu_work(side, event->time)};
    fault.is_in_sweep =
        continues_sweep(side, &fault, event->time) || leads_to_sample(side, &fault, event->time);
    return fault_callers_infer(&side->fault_callers, &fault);
}

/* The code behind a fault. */
static NEVER_INLINE void find_code(struct cpu_side *side, const struct um_event *event,
                                   const struct sample *sample) {
    struct stacks *const stacks = &side->scene->catalog.stacks;
    const struct um_cpu_fault *const fault = &event->cpu_fault;
    const uint32_t log_stack = sample && sample->log_stack ? sample->log_stack : fault->stack;
    const bool is_partial = side->fault_callers.is_sampling_partial;
    const uint32_t instruction =
        !log_stack || is_partial ? stacks_resolve_instruction(stacks, fault->pc, event->time) : 0;
    /* If the instruction is in the user's own code, its line is enough. Adding the callers of just
     * those faults that were sampled would split one line's figures over several rows. */
    const bool needs_callers =
        !is_partial ||
        !stack_is_users(side->scene->catalog.profile, stacks_from_site(stacks, instruction));
    const bool is_inferred = needs_callers && !log_stack && is_partial;
    const uint32_t stack = is_inferred                  ? infer_callers(side, event, instruction)
                           : needs_callers && log_stack ? stacks_resolve(stacks, log_stack)
                                                        : instruction;
    const bool holds_for_others = !sample && !is_inferred &&
                                  event->time < side->scene->steady_until &&
                                  (!instruction || stacks_is_instruction_final(stacks, fault->pc));
    side->last = (struct faulting_code){
        holds_for_others ? side->scene->streak : 0, fault->pc, fault->stack,
        context_at_time(side, sample ? sample->thread : 0, stack, event->time),
        stack != instruction};
}

/* Finds a fault's code, and keeps the fault for the migrations that it causes. */
static ALWAYS_INLINE struct recent_fault *
place_fault(struct cpu_side *side, const struct um_event *event, const struct sample *sample) {
    if (sample || side->last.streak != side->scene->streak ||
        side->last.pc != event->cpu_fault.pc || side->last.log_stack != event->cpu_fault.stack)
        find_code(side, event, sample);
    side->cpu_faults.head += deque_count(&side->cpu_faults) == FAULTS_KEPT;
    struct recent_fault *const fault = deque_push(&side->cpu_faults);
    fault->time = fault->own_time = event->time;
    fault->page = page_of(side->scene, event->cpu_fault.address);
    fault->pc = event->cpu_fault.pc;
    fault->context = side->last.context;
    fault->has_callers = side->last.has_callers;
    fault->is_served = false;
    return fault;
}

static ALWAYS_INLINE void count_fault(struct cpu_side *side, struct instance *owner,
                                      struct origin origin, const struct um_event *event) {
    struct tally *const tally = accounts_tally(&side->scene->accounts, owner, origin,
                                               MEASURE_CPU_FAULT, UM_CAUSE_FAULT + 1);
    tally->count++;
    tally->host_wait_ns += HOST_FAULT_NS;
    tally->below_ns += guess_below(HOST_FAULT_NS);
    tally->above_ns += guess_above(HOST_FAULT_NS);
    count_seen(side->scene, owner, UM_COUNTER_CPU_FAULT);
    if (side->scene->accounts.observer)
        observe_fault(side->scene, SEEN_CPU_FAULT, owner, origin, event);
}

static ALWAYS_INLINE void touch(struct cpu_side *side, struct instance *owner, struct origin origin,
                                const struct um_event *event) {
    const struct um_cpu_fault *const fault = &event->cpu_fault;
    count_access(side->scene, owner, origin, SIDE_HOST, fault->access, fault->address);
    if (owner->kind != KIND_UNATTRIBUTED) {
        const struct instance *const root = history_begin(&side->scene->allocations, owner);
        pages_touch_on_host(&side->scene->allocations.pages, MAX(fault->address, root->base),
                            event->time);
    }
}

void apply_cpu_fault(struct cpu_side *side, const struct um_event *event) {
    /* Most faults have no sample nearby, and sparing them the call saves 3% of the pass. */
    struct sample *const sample = deque_count(&side->samples) ? sample_for(side, event) : NULL;
    const struct origin origin = {.context = place_fault(side, event, sample)->context};
    struct instance *const owner =
        owners_main(&side->scene->owners, page_of(side->scene, event->cpu_fault.address),
                    page_size_of(side->scene), event->time);
    if (!sample || !sample->is_counted)
        count_fault(side, owner, origin, event);
    if (sample)
        sample->is_matched = true;
    touch(side, owner, origin, event);
}

static bool is_retry(const struct cpu_side *side, const struct sample *sample, uint64_t position) {
    for (uint64_t i = position; i-- > side->samples.head && position - i <= OLD_SAMPLES_KEPT;) {
        const struct sample *const earlier = deque_at(&side->samples, i);
        if (earlier->thread == sample->thread)
            return earlier->page == sample->page && earlier->pc == sample->pc &&
                   sample->time - earlier->time < RETRY_NS;
    }
    return false;
}

/* A sample normally only adds a stack to the fault that CUPTI reports. It counts as a fault by
 * itself where CUPTI reports none, provided that every fault was sampled. */
void apply_fault_sample(struct cpu_side *side, const struct um_event *event) {
    struct deque *const samples = &side->samples;
    const uint64_t position = side->samples_applied++;
    while (position - samples->head > OLD_SAMPLES_KEPT &&
           ((const struct sample *)deque_at(samples, samples->head))->time + clock_tolerance_ns <
               event->time)
        samples->head++;
    if (side->fault_callers.is_sampling_partial)
        return;
    struct sample *const sample = deque_at(samples, position);
    struct instance *const owner =
        owners_main(&side->scene->owners, event->fault_sample.address, 1, event->time);
    const bool has_counter = side->scene->catalog.counters >> UM_COUNTER_CPU_FAULT & 1;
    if (sample->is_matched || (has_counter && owner->kind != KIND_SYSTEM) ||
        is_retry(side, sample, position))
        return;
    sample->is_counted = true;
    const struct um_event fault = {.time = event->time, .cpu_fault.address = sample->page};
    const struct origin origin = {.context = place_fault(side, &fault, sample)->context};
    count_fault(side, owner, origin, &fault);
    touch(side, owner, origin, &fault);
}

static bool holds(const struct um_migration *migration, uint64_t page) {
    return page - migration->address < migration->bytes;
}

/* The faulted page is a record of its own, and the driver's prefetches lie around it. */
static bool could_cause(const struct um_migration *migration, uint64_t page) {
    if (migration->cause == UM_CAUSE_DRIVER_PREFETCH)
        return page / DRIVER_BLOCK_SIZE == migration->address / DRIVER_BLOCK_SIZE &&
               !holds(migration, page);
    return holds(migration, page);
}

static bool is_beside(const struct cpu_side *side, const struct um_migration *migration,
                      uint64_t page) {
    return page + page_size_of(side->scene) == migration->address ||
           page == migration->address + migration->bytes;
}

static struct context_id context_of_fault_since(struct cpu_side *side,
                                                const struct um_migration *migration,
                                                uint64_t since) {
    const struct deque *const faults = &side->cpu_faults;
    const struct recent_fault *latest = NULL;
    for (uint64_t i = faults->tail; i-- > faults->head;) {
        struct recent_fault *const fault = deque_at(faults, i);
        if (fault->time < since)
            break;
        if (!could_cause(migration, fault->page))
            continue;
        if (migration->cause != UM_CAUSE_DRIVER_PREFETCH) {
            const bool was_served = fault->is_served;
            fault->is_served = true;
            return was_served ? (struct context_id){0} : fault->context;
        }
        if (is_beside(side, migration, fault->page))
            return fault->context;
        latest = latest ? latest : fault;
        /* Faults before one that has been served have had all their migrations. */
        if (fault->is_served)
            break;
    }
    return latest ? latest->context : (struct context_id){0};
}

struct context_id context_of_cause_on_host(struct cpu_side *side, const struct um_event *migration,
                                           bool may_be_old) {
    const uint64_t lately = migration->time - MIN(migration->time, clock_tolerance_ns);
    const struct context_id context = context_of_fault_since(side, &migration->migration, lately);
    if (context.number != 0)
        return context;
    const struct event_ring *const ahead = &side->scene->window.ahead[UM_STREAM_UM];
    const bool has_counter = side->scene->catalog.counters >> UM_COUNTER_CPU_FAULT & 1;
    for (uint64_t i = ahead->head;
         has_counter && i < MIN(ahead->tail, ahead->head + EVENTS_SEARCHED); i++) {
        const struct um_event *const event = ring_at(ahead, i);
        if (event->time > migration->time + clock_tolerance_ns)
            break;
        const uint64_t page = page_of(side->scene, event->cpu_fault.address);
        if (event->type == UM_EVENT_CPU_FAULT && could_cause(&migration->migration, page)) {
            place_fault(side, event, sample_for(side, event))->time = migration->time;
            break;
        }
    }
    /* A thread that was descheduled can also fault long before its migration. */
    return context_of_fault_since(side, &migration->migration, may_be_old ? 0 : lately);
}
