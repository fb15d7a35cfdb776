/* A source of events, as the session sees it. Any member may be NULL. */
#ifndef UM_SOURCE_H
#define UM_SOURCE_H

#include "lib/format/events.h"

#include <stdbool.h>

struct um_source {
    /* Events can be queued from now on. The process may never use CUDA, so start no thread. */
    void (*start)(void);

    /* On the timer thread, once that exists: other threads may be started too. */
    void (*start_threads)(void);

    /* About once a second, on the timer thread. */
    void (*tick)(void);

    /* Sees any source's event about memory or a device before it is queued, with no lock held. */
    void (*observe)(struct um_event *event);

    /* On the program's thread, as a CUDA call returns to it. */
    void (*after_call)(void);

    /* For lib/record/window.h. has_window_work says whether work launched inside the window may
     * still be running. rest runs on the timer thread. wake runs on the thread that opens the
     * window, and returns once nothing can be missed. */
    bool (*has_window_work)(void);
    void (*rest)(void), (*wake)(void);

    /* On the timer thread. The program is ending, but CUDA still works; hooks may yet be called. */
    void (*finish)(void);

    /* In the child of a fork, where no thread of ours is left and any lock may be held. */
    void (*forget)(void);
};

#endif
