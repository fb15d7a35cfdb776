/* Each of these calls the member of the same name in every source. */
#ifndef UM_SESSION_SOURCES_H
#define UM_SESSION_SOURCES_H

#include "lib/format/events.h"

#include <stdbool.h>

void um_sources_start(void);
void um_sources_start_threads(void);
void um_sources_tick(void);
void um_sources_observe(struct um_event *event);
void um_sources_after_call(void);
bool um_sources_have_window_work(void);
void um_sources_rest(void);
void um_sources_wake(void);
void um_sources_finish(void);
void um_sources_forget(void);

#endif
