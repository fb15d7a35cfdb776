/* Gives each flow of one array its class, when the array's life has ended. */
#ifndef UM_PAGES_CLASSES_H
#define UM_PAGES_CLASSES_H

#include "analyze/pages/life.h"

/* Sets each entry's class and leg. An entry that has several classes is split. */
void classify(struct life *life);

/* Whether kernels read it in place no more often than a copy each way would for the host. */
bool does_host_take_turns(const struct life *life);

#endif
