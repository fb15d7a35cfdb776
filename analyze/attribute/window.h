/* Which events count: those within the --time filter, and within the window that was recorded.
 *
 * The others still change the scene, but accounts.is_paused discards their figures. An event counts
 * by its time until its code is found. Then accounts_follow goes by when that code was called, so
 * work belongs to the window in which it was launched, whenever it runs. */
#ifndef UM_ATTRIBUTE_WINDOW_H
#define UM_ATTRIBUTE_WINDOW_H

#include "analyze/attribute/scene.h"

struct window {
    struct scene *scene;
    uint64_t from, to; /* the time filter */
    bool is_filtered;
    bool is_recorded;                                /* um-record was given a window */
    bool is_closed_ahead;                            /* as of the host events in view */
    bool has_missed_use;                             /* some memory was alive during a rest */
    bool has_missed_work;                            /* the window's own went on into a rest */
    uint64_t wakes;                                  /* from a rest */
    bool has_driver_record, has_driver_record_again; /* the latter after the second wake */
    uint64_t openings;
    uint64_t opened_at, earlier_open_ns; /* the latter within the time filter */
    /* The time that counts: while it was open, and while its work ran on. */
    uint64_t counted_until, counted_ns, counted_before_work_ns;
};

void window_init(struct window *window, struct scene *scene,
                 const struct attribute_options *options);

/* A window event comes into view, and later has its turn. */
void window_announce(struct window *window, const struct um_event *event);
void window_apply(struct window *window, const struct um_event *event);

/* Sets whether the event counts. Returns the time until which that holds for later ones too. */
uint64_t window_before_event(const struct window *window, const struct um_event *event);

/* After each event of a log that has a recorded window. */
void window_after_event(struct window *window, const struct um_event *event);

/* The process's first GPU work is at this time. */
void window_see_first_work(struct window *window, uint64_t time);

struct window_reading window_reading_at(const struct window *window, uint64_t time);

/* Whether a region that ends now counts, and for how much of its time the window was open. */
bool window_holds_region(const struct window *window, const struct left_region *left,
                         uint64_t *wall_ns);

/* For a time that is a little ahead. */
bool window_is_closed_at(const struct scene *scene, uint64_t time);

/* Gives the process its times and traits, and notes what the window missed. */
void window_finish(struct window *window, uint64_t last_time, struct process_values *values);

#endif
