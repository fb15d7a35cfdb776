/* An instance's figures go to the profile once nothing refers to it any more. */
#ifndef UM_OWNERS_RETIREMENT_H
#define UM_OWNERS_RETIREMENT_H

#include "analyze/owners/accounts.h"

/* Moves the figures of `parts` to the row of `whole`, and frees the parts. */
void retire_instance(struct accounts *accounts, const struct instance *whole,
                     struct instance *const *parts, size_t count);

/* Drops a reference; the last one retires the instance. */
static inline void release_instance(struct accounts *accounts, struct instance *instance) {
    if (--instance->references == 0)
        retire_instance(accounts, instance, &instance, 1);
}

#endif
