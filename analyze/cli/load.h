/* Reads inputs of every kind into one profile, on as many cores as there are. */
#ifndef UM_CLI_LOAD_H
#define UM_CLI_LOAD_H

#include "analyze/cli/options.h"
#include "analyze/input/files/input_list.h"

/* The processes that share the work. Each reads every `size`th input. */
struct team {
    size_t rank;
    size_t size;
    /* Adds all members' results to rank 0's. NULL for a team of one. */
    void (*reduce)(const struct team *team, struct profile *profile, size_t *failed_input,
                   struct failure *failure);
    /* Whether every member has succeeded, so that all go on or none does. NULL for a team of
     * one. */
    bool (*agree)(bool is_fine);
};

enum { NO_INPUT = -1 };

size_t usable_cores(void);

/* The dimensions that a profile of these inputs must keep. Fails where a summary lacks one. */
bool plan_profile(const struct options *options, const struct input_list *inputs,
                  uint32_t *dimensions, struct failure *failure);

/* `observer` may be NULL. Only rank 0 gets the whole profile. */
bool load_profile(struct profile *profile, const struct input_list *inputs,
                  const struct options *options, const struct observer *observer,
                  const struct team *team, struct failure *failure);

#endif
