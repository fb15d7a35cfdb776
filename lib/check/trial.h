/* One recording of the probe's traffic. */
#ifndef UM_CHECK_TRIAL_H
#define UM_CHECK_TRIAL_H

#include "lib/check/child.h"
#include "lib/check/driver_probe.h"
#include "lib/check/log_digest.h"

struct um_trial {
    struct um_driver_probe probe; /* the caller fills in its first four fields */
    struct um_child child;
    bool has_log;
    struct um_log_digest digest;
};

/* Empties the probe's folder first, and leaves the log there. */
void um_trial_run(struct um_trial *trial);

/* Whether the probe ended normally, and its log has migrations both ways. */
bool um_trial_has_worked(const struct um_trial *trial);

void um_trial_empty_folder(const char *folder);

#endif
