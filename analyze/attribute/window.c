#include "analyze/attribute/window.h"

#include "analyze/pages/gaps.h"

#include <search.h>

#define NEVER_OPENED_TEXT "The window never opened, so nothing was measured. "

void window_init(struct window *window, struct scene *scene,
                 const struct attribute_options *options) {
    const uint64_t start = scene->catalog.start_time;
    const bool is_recorded = scene->catalog.process_values.traits & PROCESS_HAS_WINDOW;
    *window = (struct window){.scene = scene,
                              .from = options->from_ns ? range_end(start, options->from_ns) : 0,
                              .to = range_end(start, options->to_ns),
                              .is_filtered = options->from_ns > 0 || options->to_ns != UINT64_MAX,
                              .is_recorded = is_recorded,
                              .is_closed_ahead = is_recorded,
                              .openings = !is_recorded,
                              .counted_until = start};
    scene->accounts.is_closed = scene->seen.losses.is_resting = is_recorded;
    scene->operations.follows_rest = is_recorded;
}

void window_announce(struct window *window, const struct um_event *event) {
    if (!window->is_recorded)
        return;
    window->is_closed_ahead = event->window.state != UM_WINDOW_OPEN;
    window->scene->operations.follows_rest |= event->window.state == UM_WINDOW_RESTING;
}

static uint64_t within_filter(const struct window *window, uint64_t start, uint64_t end) {
    const uint64_t last = MIN(end, window->to);
    return last - MIN(MAX(start, window->from), last);
}

struct window_reading window_reading_at(const struct window *window, uint64_t time) {
    if (window->scene->accounts.is_closed)
        return (struct window_reading){window->earlier_open_ns, window->openings};
    return (struct window_reading){window->earlier_open_ns +
                                       within_filter(window, window->opened_at, time),
                                   window->openings - 1};
}

bool window_holds_region(const struct window *window, const struct left_region *left,
                         uint64_t *wall_ns) {
    const uint64_t open_ns = window_reading_at(window, left->end).open_ns;
    *wall_ns = open_ns - MIN(open_ns, left->window.open_ns);
    return *wall_ns > 0 || (left->window.closings < window->openings &&
                            left->start >= window->from && left->end <= window->to);
}

/* Spans come in order of their starts, so this adds up their union. */
static void count_span(struct window *window, uint64_t start, uint64_t end) {
    window->counted_ns += within_filter(window, MAX(start, window->counted_until), end);
    window->counted_until = MAX(window->counted_until, end);
}

static void count_open_time(struct window *window, uint64_t time) {
    count_span(window, window->scene->accounts.is_closed ? time : 0, time);
}

/* While recording was paused, either side may have created the array's pages and used them in any
 * way. */
static void mark_unseen(const void *node, VISIT visit, void *context) {
    struct instance *const root = *(struct instance *const *)node;
    struct window *const window = context;
    if (visit != leaf && visit != postorder)
        return;
    root->has_unseen_use = root->is_initialised = true;
    root->accesses |= (uint8_t)(UNKNOWN_ACCESS / HOST_READS);
    window->has_missed_use = window->scene->accounts.capacity.has_unseen_blocks = true;
}

/* Forgets where pages are. This happens when recording pauses and again when it resumes, because
 * records near those moments can be missing. */
static void forget_places(struct window *window) {
    struct allocation_map *const allocations = &window->scene->allocations;
    pages_forget_places(&allocations->pages);
    twalk_r(allocations->live, mark_unseen, window);
}

void window_apply(struct window *window, const struct um_event *event) {
    struct scene *const scene = window->scene;
    const bool is_open = event->window.state == UM_WINDOW_OPEN;
    const bool is_resting = event->window.state == UM_WINDOW_RESTING;
    if (!window->is_recorded)
        return;
    window->has_missed_work |=
        is_resting && window->counted_until > range_end(event->time, clock_tolerance_ns);
    count_open_time(window, event->time);
    window->earlier_open_ns = window_reading_at(window, event->time).open_ns;
    window->opened_at = event->time;
    window->openings += is_open && scene->accounts.is_closed;
    if (is_open && scene->accounts.is_closed && scene->accounts.observer)
        scene->accounts.observer->see(scene->accounts.observer->context,
                                      &(struct observation){.kind = SEEN_RESUMPTION});
    window->wakes += scene->seen.losses.is_resting && !is_resting;
    if (is_resting != scene->seen.losses.is_resting)
        forget_places(window);
    scene->accounts.is_closed = !is_open;
    scene->seen.losses.is_resting = is_resting;
}

uint64_t window_before_event(const struct window *window, const struct um_event *event) {
    struct accounts *const accounts = &window->scene->accounts;
    const bool is_in_time = event->time >= window->from && event->time < window->to;
    accounts->is_paused = !is_in_time || accounts->is_closed;
    accounts->follows_calls = is_in_time && window->is_recorded;
    if (window->is_recorded)
        return 0;
    return is_in_time ? window->to : event->time < window->from ? window->from : UINT64_MAX;
}

void window_after_event(struct window *window, const struct um_event *event) {
    if (um_event_stream(event->type) == UM_STREAM_UM) {
        window->has_driver_record = true;
        window->has_driver_record_again |= window->wakes > 1;
    }
    if (window->scene->accounts.is_paused ||
        (event->type != UM_EVENT_OPERATION && event->type != UM_EVENT_MIGRATION))
        return;
    const uint64_t duration =
        event->type == UM_EVENT_OPERATION ? event->operation.duration : event->migration.duration;
    count_open_time(window, event->time);
    count_span(window, event->time, range_end(event->time, duration));
}

/* What comes before it is CUDA's start-up, unless the work began unseen. */
void window_see_first_work(struct window *window, uint64_t time) {
    count_open_time(window, time);
    window->counted_before_work_ns = window->has_missed_use ? 0 : window->counted_ns;
}

bool window_is_closed_at(const struct scene *scene, uint64_t time) {
    const struct event_ring *const ahead = &scene->window.ahead[UM_STREAM_HOST];
    bool is_closed = scene->accounts.is_closed;
    for (uint64_t i = ahead->head;
         scene->accounts.follows_calls && i < ahead->tail && ring_at(ahead, i)->time <= time; i++) {
        if (ring_at(ahead, i)->type == UM_EVENT_WINDOW)
            is_closed = ring_at(ahead, i)->window.state != UM_WINDOW_OPEN;
    }
    return is_closed;
}

static const char *why_never_opened(const struct profile *profile) {
    if (profile_setting(profile, TABLE_PROPERTIES, UM_PROPERTY_WINDOW_REGION))
        return NEVER_OPENED_TEXT "The program entered no NVTX or Kokkos region of exactly that "
                                 "name, or none after the delay. A whole recording lists its "
                                 "regions with --by region.";
    if (profile_setting(profile, TABLE_PROPERTIES, UM_PROPERTY_WINDOW_RANGE))
        return NEVER_OPENED_TEXT "The program did not call cudaProfilerStart, or had stopped "
                                 "before the delay was over.";
    return NEVER_OPENED_TEXT "The program was not using CUDA at that time. --delay and --duration "
                             "count from its start.";
}

static void note_misses(const struct window *window, const struct process_values *values) {
    const struct catalog *const catalog = &window->scene->catalog;
    if (window->has_missed_work)
        catalog_note(catalog, UM_NOTE_DROPPED,
                     "Work that was launched inside the window still ran when the counters were "
                     "switched off. Synchronise before the window closes.",
                     0, NULL);
    if (!(values->features & UM_FEATURE_CONTEXT))
        return;
    if (window->openings == 0)
        catalog_note(catalog, UM_NOTE_WINDOW, why_never_opened(catalog->profile), 0, NULL);
    else if (!catalog->counters && !catalog->has_refusal_note)
        catalog_note(catalog, UM_NOTE_WINDOW,
                     "The window closed before the program used the GPU, so nothing was measured.",
                     0, NULL);
}

void window_finish(struct window *window, uint64_t last_time, struct process_values *values) {
    count_open_time(window, last_time);
    values->working_ns = window->counted_ns - window->counted_before_work_ns;
    if (!window->is_recorded)
        return;
    values->window_ns = window->counted_ns;
    values->window_openings = window->openings;
    /* CUPTI may work at first, and not once the counters have been off. */
    if (!(window->wakes > 1 ? window->has_driver_record_again : window->has_driver_record))
        values->traits |= PROCESS_HAS_SILENT_WINDOW;
    if (window->openings == 0) {
        values->measured = values->measured_system = values->measured_times = 0;
        values->features &= ~(uint64_t)UM_FEATURE_OPERATIONS;
    }
    note_misses(window, values);
}
