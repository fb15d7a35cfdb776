/* CPU faults: their sampled stacks, and the migrations that they cause. */
#include "analyze/attribute/pass.h"

#include "analyze/base/numbers.h"
#include "analyze/model/notes.h"

#include <string.h>

enum {
    FAULTS_KEPT = 1024,
    EVENTS_SEARCHED = 1024,
    RETRY_NS = 1000000,
};

struct recent_fault {
    uint64_t time;
    uint64_t page;
    uint32_t context;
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

void cpu_side_init(struct pass *pass) {
    pass->cpu_faults.item_size = sizeof(struct recent_fault);
    pass->samples.item_size = sizeof(struct sample);
}

void cpu_side_finish(struct pass *pass) {
    if (pass->guessed_threads > 0)
        catalog_note(
            &pass->catalog, NOTE_INFERRED_THREAD,
            "CUPTI names no thread for CPU faults, so their thread and region are inferred "
            "from the thread that was last active. um-record --fault-stacks records it.",
            0, NULL);
    deque_finish(&pass->cpu_faults);
    deque_finish(&pass->samples);
}

uint32_t context_on_host(struct pass *pass, uint32_t thread, uint32_t stack) {
    pass->guessed_threads += thread == 0 && pass->regions.threads.count > 1;
    const struct place place = regions_of_fault(&pass->regions, thread, pass->now);
    if (memcmp(&place, &pass->host_place, sizeof place) != 0 || stack != pass->host_stack ||
        pass->host_context == 0) {
        pass->host_place = place;
        pass->host_stack = stack;
        pass->host_context = accounts_context(&pass->accounts, context_at(place, stack));
    }
    return pass->host_context;
}

void announce_fault_sample(struct pass *pass, const struct um_event *event) {
    const struct um_fault_sample *const record = &event->fault_sample;
    *(struct sample *)deque_push(&pass->samples) =
        (struct sample){.time = event->time,
                        .page = page_of(pass, record->address),
                        .pc = stacks_innermost_pc(&pass->catalog.stacks, record->stack),
                        .thread = record->thread,
                        .log_stack = record->stack};
}

/* The nearest unmatched sample of the same page, and of the same instruction if there is one. */
static struct sample *sample_for(const struct pass *pass, const struct um_event *fault) {
    const struct deque *const samples = &pass->samples;
    struct sample *nearest = NULL;
    uint64_t before = pass->samples_applied;
    uint64_t after = pass->samples_applied;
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
        if (sample->is_matched || sample->page != page_of(pass, fault->cpu_fault.address))
            continue;
        /* Some CUPTI versions are reported to give only the low half of the address. */
        if ((uint32_t)sample->pc == (uint32_t)fault->cpu_fault.pc)
            return sample;
        nearest = nearest ? nearest : sample;
    }
    return nearest;
}

static uint32_t context_of_fault(struct pass *pass, const struct um_event *event,
                                 const struct sample *sample) {
    struct stacks *const stacks = &pass->catalog.stacks;
    const uint32_t log_stack =
        sample && sample->log_stack ? sample->log_stack : event->cpu_fault.stack;
    return context_on_host(
        pass, sample ? sample->thread : 0,
        log_stack ? stacks_resolve(stacks, log_stack)
                  : stacks_resolve_instruction(stacks, event->cpu_fault.pc, event->time));
}

static void remember(struct pass *pass, uint64_t time, uint64_t page, uint32_t context) {
    pass->cpu_faults.head += deque_count(&pass->cpu_faults) == FAULTS_KEPT;
    *(struct recent_fault *)deque_push(&pass->cpu_faults) =
        (struct recent_fault){time, page, context, false};
}

static void count_fault(struct pass *pass, struct instance *owner, struct origin origin,
                        const struct um_event *event) {
    accounts_tally(&pass->accounts, owner, origin, MEASURE_CPU_FAULT, UM_CAUSE_FAULT + 1)->count++;
    count_seen(pass, owner, UM_COUNTER_CPU_FAULT);
    if (pass->accounts.observer)
        observe_fault(pass, SEEN_CPU_FAULT, owner, origin, event);
}

static void touch(struct pass *pass, struct instance *owner, struct origin origin,
                  const struct um_event *event) {
    const struct um_cpu_fault *const fault = &event->cpu_fault;
    count_access(pass, owner, origin, SIDE_HOST, fault->access, fault->address);
    if (owner->kind != KIND_UNATTRIBUTED) {
        const struct instance *const root = history_begin(&pass->allocations, owner);
        pages_touch_on_host(&pass->allocations.pages, MAX(fault->address, root->base));
    }
    remember(pass, event->time, page_of(pass, fault->address), origin.context);
}

void apply_cpu_fault(struct pass *pass, const struct um_event *event) {
    struct sample *const sample = deque_count(&pass->samples) ? sample_for(pass, event) : NULL;
    const struct origin origin = {context_of_fault(pass, event, sample), 0};
    struct instance *const owner = owners_main(
        &pass->owners, page_of(pass, event->cpu_fault.address), page_size_of(pass), event->time);
    if (!sample || !sample->is_counted)
        count_fault(pass, owner, origin, event);
    if (sample)
        sample->is_matched = true;
    touch(pass, owner, origin, event);
}

static bool is_retry(const struct pass *pass, const struct sample *sample, uint64_t position) {
    for (uint64_t i = position; i-- > pass->samples.head && position - i <= 64;) {
        const struct sample *const earlier = deque_at(&pass->samples, i);
        if (earlier->thread == sample->thread)
            return earlier->page == sample->page && earlier->pc == sample->pc &&
                   sample->time - earlier->time < RETRY_NS;
    }
    return false;
}

/* A sample is a fault of its own only where CUPTI would not report one. */
void apply_fault_sample(struct pass *pass, const struct um_event *event) {
    struct deque *const samples = &pass->samples;
    const uint64_t position = pass->samples_applied++;
    while (((const struct sample *)deque_at(samples, samples->head))->time + clock_tolerance_ns <
           event->time)
        samples->head++;
    struct sample *const sample = deque_at(samples, position);
    struct instance *const owner =
        owners_main(&pass->owners, event->fault_sample.address, 1, event->time);
    const bool has_counter = pass->catalog.counters >> UM_COUNTER_CPU_FAULT & 1;
    if (sample->is_matched || (has_counter && owner->kind != KIND_SYSTEM) ||
        is_retry(pass, sample, position))
        return;
    sample->is_counted = true;
    const struct um_event fault = {.time = event->time, .cpu_fault.address = sample->page};
    const struct origin origin = {context_of_fault(pass, &fault, sample), 0};
    count_fault(pass, owner, origin, &fault);
    touch(pass, owner, origin, &fault);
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

static bool is_beside(const struct pass *pass, const struct um_migration *migration,
                      uint64_t page) {
    return page + page_size_of(pass) == migration->address ||
           page == migration->address + migration->bytes;
}

static uint32_t context_of_fault_since(struct pass *pass, const struct um_migration *migration,
                                       uint64_t since) {
    const struct deque *const faults = &pass->cpu_faults;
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
            return was_served ? 0 : fault->context;
        }
        if (is_beside(pass, migration, fault->page))
            return fault->context;
        latest = latest ? latest : fault;
        /* Faults before one that has been served have had all their migrations. */
        if (fault->is_served)
            break;
    }
    return latest ? latest->context : 0;
}

uint32_t context_of_cause_on_host(struct pass *pass, const struct um_event *migration) {
    const uint64_t lately = migration->time - MIN(migration->time, clock_tolerance_ns);
    const uint32_t context = context_of_fault_since(pass, &migration->migration, lately);
    if (context != 0)
        return context;
    const struct event_ring *const ahead = &pass->window.ahead[UM_STREAM_UM];
    const bool has_counter = pass->catalog.counters >> UM_COUNTER_CPU_FAULT & 1;
    for (uint64_t i = ahead->head;
         has_counter && i < MIN(ahead->tail, ahead->head + EVENTS_SEARCHED); i++) {
        const struct um_event *const event = ring_at(ahead, i);
        if (event->time > migration->time + clock_tolerance_ns)
            break;
        const uint64_t page = page_of(pass, event->cpu_fault.address);
        if (event->type == UM_EVENT_CPU_FAULT && could_cause(&migration->migration, page)) {
            remember(pass, migration->time, page,
                     context_of_fault(pass, event, sample_for(pass, event)));
            break;
        }
    }
    /* A thread that was descheduled can also fault long before its migration. */
    return context_of_fault_since(pass, &migration->migration, 0);
}
