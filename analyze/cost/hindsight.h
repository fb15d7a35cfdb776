/* Closes a process's book with what its repeats show, once they are all known. */
#ifndef UM_COST_HINDSIGHT_H
#define UM_COST_HINDSIGHT_H

#include "analyze/cost/repeats.h"
#include "analyze/owners/accounts.h"

void close_with_hindsight(struct accounts *accounts, const struct repeats *repeats,
                          const struct process_values *process);

#endif
