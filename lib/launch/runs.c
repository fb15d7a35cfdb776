#include "lib/launch/runs.h"

#include "lib/base/paths.h"
#include "lib/format/log_head.h"
#include "lib/launch/arguments.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LOGS_SAMPLED = 64, /* a large job's other ranks may have made thousands already */
    POLL_MS = 250,
    PATIENCE_MS = 5000,
};

static bool next_log(DIR *listing, const char *folder, struct um_log_head *head) {
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (!strstr(entry->d_name, UM_LOG_SUFFIX) && !strstr(entry->d_name, UM_STAND_IN_SUFFIX))
            continue;
        char *const path = um_format("%s/%s", folder, entry->d_name);
        const bool is_log = path && um_log_head_read(path, head);
        free(path);
        if (is_log)
            return true;
    }
    return false;
}

static bool is_of_run(const struct um_log_head *head, const char *run) {
    return strncmp(head->run, run, sizeof head->run - 1) == 0;
}

void um_warn_of_other_run(const char *folder, const char *run) {
    DIR *const listing = opendir(folder);
    struct um_log_head head;
    for (int i = 0; i < LOGS_SAMPLED && next_log(listing, folder, &head); i++) {
        if (is_of_run(&head, run))
            continue;
        um_complain("%s already holds another run (%s), and a report would add the two together. "
                    "Use a new folder, or um-report --run latest.",
                    folder, head.run);
        break;
    }
    if (listing)
        closedir(listing);
}

static uint32_t count_ended(const char *folder, const char *run) {
    DIR *const listing = opendir(folder);
    uint32_t count = 0;
    for (struct um_log_head head; next_log(listing, folder, &head);)
        count += is_of_run(&head, run) && head.has_end && !head.is_stand_in;
    if (listing)
        closedir(listing);
    return count;
}

void um_await_logs(const char *folder, const char *run, uint32_t count) {
    for (uint32_t last = 0, idle_ms = 0; idle_ms < PATIENCE_MS; usleep(POLL_MS * 1000)) {
        const uint32_t ended = count_ended(folder, run);
        if (ended >= count)
            return;
        idle_ms = ended > last ? 0 : idle_ms + POLL_MS;
        last = ended;
    }
}
