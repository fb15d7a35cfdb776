/* What the files of the simulated CUPTI share. */
#ifndef UM_SIM_CUPTI_STATE_H
#define UM_SIM_CUPTI_STATE_H

#include "tests/sim/driver/settings.h"
#include "tests/sim/driver/tools.h"

/* Fails the test after a fork or error 39. Returns an error once CUPTI has stopped. */
CUptiResult sim_cupti_check(void);

/* The same for activity calls, which must follow a subscription. */
CUptiResult sim_activity_check(void);

/* Tells the subscriber of a fatal error and stops. */
void sim_cupti_fail(void);

/* Tells the subscriber of the error or warning that SIM_STATE asks for. */
void sim_cupti_complain(void);

bool sim_has_correlation_ids(void);
bool sim_is_destroying_stream(void);

/* Whether the tool has asked for such a record. */
bool sim_is_wanted(const struct sim_record *record);

void sim_delivery_add(const struct sim_record *record);
void sim_delivery_poll(void);
bool sim_has_pending_counters(void);
bool sim_has_buffer_callbacks(void);

/* Drops the counter records that wait. False if there were some, and this thread has not just
 * flushed. */
bool sim_discard_counters(void);

/* For a program that waits for the tool to switch them; it finds this with dlsym. */
bool sim_counters_are_on(void);

/* The size of a record in the simulated release; 0 for an unknown kind. */
size_t sim_record_bytes(CUpti_ActivityKind kind);

/* Lays a record out as the simulated release does, with junk wherever nothing is defined. */
void sim_record_encode(const struct sim_record *record, uint8_t *destination);

#endif
