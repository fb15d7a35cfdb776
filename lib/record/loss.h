/* Counts of lost records. Any thread may add to them; the writer logs the sums. */
#ifndef UM_RECORD_LOSS_H
#define UM_RECORD_LOSS_H

#include "lib/format/events.h"

void um_loss(enum um_loss_kind kind, uint64_t count);

/* The count since the last call. */
uint64_t um_loss_take(enum um_loss_kind kind);

void um_losses_forget(void);

#endif
