#include "lib/launch/runs.h"

#include "lib/base/hash.h"
#include "lib/base/paths.h"
#include "lib/format/log_head.h"
#include "lib/launch/arguments.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEARTBEAT_PREFIX ".umprof-running-%016" PRIx64 "-rank"

enum {
    LOGS_SAMPLED = 64, /* a large job's other ranks may have made thousands already */
    POLL_MS = 250,
    PATIENCE_MS = 5000,
    TELL_AFTER_MS = 30000,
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
        um_complain("%s already holds another run (%s), which stays. "
                    "um-report shows the latest run, unless --run names another.",
                    folder, head.run);
        break;
    }
    if (listing)
        closedir(listing);
}

void um_tell_of_missing_log(const char *folder, const char *run, const char *program) {
    DIR *const listing = opendir(folder);
    bool is_there = false;
    for (struct um_log_head head; !is_there && next_log(listing, folder, &head);)
        is_there = is_of_run(&head, run);
    if (listing)
        closedir(listing);
    if (!is_there)
        um_complain("%s left no log in %s. Only processes that use CUDA, NVTX or Kokkos write one.",
                    program, folder);
}

static uint64_t hash_of(const char *run) {
    return um_hash_bytes(0, run, strlen(run));
}

char *um_heartbeat_path(const char *folder, const char *run, int32_t rank) {
    um_make_folders(folder);
    return um_format("%s/" HEARTBEAT_PREFIX "%" PRId32, folder, hash_of(run), rank);
}

/* Opening a file makes NFS fetch its times anew. */
static uint64_t time_of_change(const char *path) {
    const int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status = {0};
    if (file >= 0) {
        fstat(file, &status);
        close(file);
    }
    return (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
}

struct census {
    uint32_t ended, heartbeats;
    uint64_t pulse; /* changes while any rank shows a sign of life */
};

static struct census take_census(const char *folder, const char *run, const char *prefix) {
    DIR *const listing = opendir(folder);
    struct census census = {0};
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        char *const path = um_format("%s/%s", folder, entry->d_name);
        struct um_log_head head;
        if (path && strncmp(entry->d_name, prefix, strlen(prefix)) == 0) {
            census.heartbeats++;
            census.pulse += time_of_change(path);
        } else if (path && strstr(entry->d_name, UM_LOG_SUFFIX) && um_log_head_read(path, &head) &&
                   is_of_run(&head, run)) {
            census.ended += head.has_end;
            census.pulse += head.has_end ? 0 : time_of_change(path);
        }
        free(path);
    }
    if (listing)
        closedir(listing);
    return census;
}

/* Those of ranks that were killed together with their companions. */
static void remove_heartbeats(const char *folder, const char *prefix) {
    DIR *const listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (strncmp(entry->d_name, prefix, strlen(prefix)) == 0)
            unlinkat(dirfd(listing), entry->d_name, 0);
    }
    closedir(listing);
}

void um_await_ranks(const char *folder, const char *run, uint32_t count, bool has_failed) {
    char prefix[64];
    snprintf(prefix, sizeof prefix, HEARTBEAT_PREFIX, hash_of(run));
    struct census last = {0};
    for (uint64_t idle_ms = 0, waited_ms = 0; idle_ms < PATIENCE_MS; waited_ms += POLL_MS) {
        const struct census now = take_census(folder, run, prefix);
        if (now.ended >= count && now.heartbeats == 0)
            return;
        const bool is_alive = now.ended != last.ended || (now.pulse != last.pulse && !has_failed);
        idle_ms = is_alive ? 0 : idle_ms + POLL_MS;
        last = now;
        if (waited_ms == TELL_AFTER_MS)
            um_complain("rank 0 has ended, and its report waits for ranks that still run.");
        usleep(POLL_MS * 1000);
    }
    remove_heartbeats(folder, prefix);
}
