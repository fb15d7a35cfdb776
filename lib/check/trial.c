#include "lib/check/trial.h"

#include "lib/base/system_files.h"

#include <unistd.h>

enum { TRAFFIC_SECONDS = 25 };

static void remove_entry(const char *path, const char *name, void *context) {
    (void)name, (void)context;
    unlink(path);
}

void um_trial_empty_folder(const char *folder) {
    um_folder_entries("", folder, remove_entry, NULL);
}

void um_trial_run(struct um_trial *trial) {
    um_trial_empty_folder(trial->probe.folder);
    um_child_run(&trial->child, um_probe_traffic, &trial->probe, sizeof trial->probe,
                 TRAFFIC_SECONDS);
    trial->has_log = um_log_digest_read(trial->probe.folder, &trial->digest);
}

bool um_trial_has_worked(const struct um_trial *trial) {
    return !trial->child.failure[0] && !trial->probe.failure[0] && trial->digest.is_ended &&
           trial->digest.records[UM_COUNTER_HTOD] > 0 && trial->digest.records[UM_COUNTER_DTOH] > 0;
}
