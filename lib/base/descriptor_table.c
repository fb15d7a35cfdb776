#include "lib/base/descriptor_table.h"

#include "lib/base/helper.h"
#include "lib/base/system_files.h"
#include "lib/base/warn.h"

#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { KEEPERS_MAX = 256, SPARE_DESCRIPTORS = 4, UNSHARE_FLAG = 2 /* CLOSE_RANGE_UNSHARE */ };

static _Thread_local struct keepers {
    struct keeper {
        struct um_helper helper;
        bool has_copy;
        sem_t started;
    } * all;
    size_t count;
} keepers;

/* Gives the calling thread a copy of the table, closing from `first` up where the kernel can. */
static bool unshare_and_close(unsigned first) {
#ifdef SYS_close_range
    return syscall(SYS_close_range, first, ~0U, UNSHARE_FLAG) == 0;
#else
    (void)first;
    return false;
#endif
}

static void close_entry(const char *path, const char *name, void *context) {
    (void)path, (void)context;
    const int number = (int)strtol(name, NULL, 10);
    if (number > STDERR_FILENO)
        close(number);
}

bool um_descriptors_make_private(enum um_stderr_choice choice) {
    if (!unshare_and_close(STDERR_FILENO + 1)) {
        if (unshare(CLONE_FILES) != 0)
            return false;
        um_folder_entries("", "/proc/thread-self/fd", close_entry, NULL);
    }
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    if (choice == UM_WITHOUT_STDERR || !um_can_warn())
        close(STDERR_FILENO);
    return true;
}

static void keep(struct um_helper *helper) {
    struct keeper *keeper = (struct keeper *)helper;
    keeper->has_copy = unshare_and_close(~0U) || unshare(CLONE_FILES) == 0;
    sem_post(&keeper->started);
    while (um_helper_sleep(helper, UINT_MAX)) {
    }
}

void um_descriptors_make_room(int first, int last) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
        (rlim_t)last + SPARE_DESCRIPTORS < limit.rlim_cur || keepers.count == KEEPERS_MAX)
        return;
    if (!keepers.all && !(keepers.all = calloc(KEEPERS_MAX, sizeof *keepers.all)))
        return;
    struct keeper *keeper = &keepers.all[keepers.count];
    sem_init(&keeper->started, 0, 0);
    if (!um_helper_start(&keeper->helper, "umprof-keeper", keep))
        return;
    keepers.count++;
    while (sem_wait(&keeper->started) != 0) {
    }
    for (int descriptor = first; keeper->has_copy && descriptor <= last; descriptor++)
        close(descriptor);
}

void um_descriptors_release(void) {
    for (size_t i = 0; i < keepers.count; i++)
        um_helper_stop(&keepers.all[i].helper, UINT_MAX);
    free(keepers.all);
    keepers = (struct keepers){0};
}
