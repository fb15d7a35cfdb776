#include "analyze/namer/peers.h"

#include "analyze/base/buffer.h"
#include "analyze/base/strings.h"
#include "lib/format/log_head.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

enum { PEERS_MAX = 32, LOGS_TRIED_MAX = 1024 /* the folder may be full of earlier runs */ };

static bool is_of_run(const char *folder, const char *name, const char *run) {
    struct buffer path = {0};
    buffer_printf(&path, "%s/%s", folder, name);
    struct um_log_head head;
    const bool is_same = um_log_head_read(path.data, &head) && strcmp(head.run, run) == 0;
    buffer_finish(&path);
    return is_same;
}

static void list_logs(struct peers *peers, const char *folder, const char *own_name,
                      const char *run) {
    DIR *const listing = opendir(folder);
    char first_name[NAME_MAX + 1] = "";
    size_t found = 0;
    size_t tried = 0;
    for (const struct dirent *entry;
         listing && found < PEERS_MAX && tried < LOGS_TRIED_MAX && (entry = readdir(listing));) {
        if (!has_suffix(entry->d_name, UM_LOG_SUFFIX))
            continue;
        tried++;
        if (!is_of_run(folder, entry->d_name, run))
            continue;
        if (found++ == 0 || strcmp(entry->d_name, first_name) < 0)
            memcpy(first_name, entry->d_name, strlen(entry->d_name) + 1);
        if (strcmp(entry->d_name, own_name) == 0)
            peers->includes_us = true;
        else
            VECTOR_PUSH(&peers->logs, openat(peers->folder, entry->d_name, O_RDONLY));
    }
    peers->includes_us |= found < PEERS_MAX;
    peers->first_log = openat(peers->folder, first_name, O_RDWR);
    if (listing)
        closedir(listing);
}

void peers_find(struct peers *peers, const char *log_path) {
    const char *const name = file_name_of(log_path);
    char *const folder = copy_text(log_path, (size_t)(name - log_path));
    *peers = (struct peers){.folder = open(folder, O_RDONLY | O_DIRECTORY)};
    struct um_log_head head;
    um_log_head_read(log_path, &head);
    list_logs(peers, folder, name, head.run);
    free(folder);
}

void peers_finish(struct peers *peers) {
    for (size_t i = 0; i < peers->logs.count; i++)
        close(peers->logs.items[i]);
    free(peers->logs.items);
    close(peers->first_log);
    close(peers->folder);
}

/* The locked byte lies beyond the end of any log, since locks on SMB also stop writes. */
static int lock_first_log(const struct peers *peers, short type) {
    return fcntl(peers->first_log, F_OFD_SETLK,
                 &(struct flock){.l_type = type, .l_start = INT64_MAX - 1, .l_len = 1});
}

/* A turn takes two locks. On NFS and GPFS, the folder's lock holds only within a node. The first
 * log's holds between nodes, but which log is first can change as --local-dir moves logs in. Where
 * a file system has no locks, every process has the turn. */
bool peers_take_turn(const struct peers *peers) {
    if (flock(peers->folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return false;
    if (lock_first_log(peers, F_WRLCK) == 0 || (errno != EAGAIN && errno != EACCES))
        return true;
    peers_end_turn(peers);
    return false;
}

void peers_end_turn(const struct peers *peers) {
    lock_first_log(peers, F_UNLCK);
    flock(peers->folder, LOCK_UN);
}
