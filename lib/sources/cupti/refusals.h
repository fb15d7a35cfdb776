/* Tells the user what CUPTI refused or reported, why, and what to do. */
#ifndef UM_CUPTI_REFUSALS_H
#define UM_CUPTI_REFUSALS_H

#include "lib/sources/cupti/library.h"

/* CUPTI refused to do something without which no migration is recorded. */
void um_refusal_note(const char *action, CUptiResult result);

/* The same for a subscription. Where CUPTI gives no cause, the note waits for um_refusal_settle,
 * since the driver cannot be asked yet whether there is a GPU at all. */
void um_refusal_of_subscriber(CUptiResult result);
void um_refusal_settle(bool has_gpu);
bool um_refusal_is_waiting(void);

/* An error or warning after which CUPTI goes on. Each result is noted once; `message` may be NULL.
 */
void um_refusal_note_error(CUptiResult result, const char *message);
void um_refusal_note_warning(CUptiResult result, const char *message);

#endif
