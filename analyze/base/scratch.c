#include "analyze/base/scratch.h"

#include "analyze/base/buffer.h"
#include "analyze/base/memory.h"
#include "analyze/base/strings.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static char *_Atomic root;
static char *_Atomic draft;

static const char *temporary_folder(void) {
    const char *const folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static char *template_in(const char *folder) {
    struct buffer path = {0};
    buffer_printf(&path, "%s/um-report-XXXXXX", folder);
    return buffer_release(&path);
}

/* Uses only system calls, so that a signal handler can call it. Links are not followed. */
static void remove_tree(int parent, const char *name) {
    if (unlinkat(parent, name, 0) == 0)
        return;
    const int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return;
    struct dirent64 entries[8];
    /* NOLINTNEXTLINE(bugprone-signal-handler): a bare system call is safe there */
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (const char *at = (const char *)entries; at < (const char *)entries + size;) {
            const struct dirent64 *const entry = (const struct dirent64 *)at;
            if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
                remove_tree(folder, entry->d_name);
            at += entry->d_reclen;
        }
    }
    close(folder);
    unlinkat(parent, name, AT_REMOVEDIR);
}

static void remove_all(void) {
    if (draft)
        unlink(draft);
    if (root)
        remove_tree(AT_FDCWD, root);
}

static void on_signal(int number) {
    remove_all();
    signal(number, SIG_DFL);
    raise(number);
}

static bool ends_process(int number) {
    static const int harmless[] = {SIGCHLD, SIGCONT, SIGURG, SIGWINCH, SIGTSTP, SIGTTIN, SIGTTOU};
    for (size_t i = 0; i < COUNT_OF(harmless); i++) {
        if (number == harmless[i])
            return false;
    }
    return true;
}

/* A signal that is ignored, or that a library handles, is left as it is. */
static void arrange_removal(void) {
    atexit(remove_all);
    struct sigaction action = {.sa_handler = on_signal}, old;
    sigfillset(&action.sa_mask);
    for (int number = 1; number <= SIGRTMAX; number++) {
        if (ends_process(number) && sigaction(number, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(number, &action, NULL);
    }
}

static void arrange_removal_once(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, arrange_removal);
}

int scratch_open(void) {
    char *const path = template_in(temporary_folder());
    const int file = mkostemp(path, O_CLOEXEC);
    const int error = errno;
    if (file >= 0)
        unlink(path);
    free(path);
    errno = error;
    return file;
}

int scratch_open_in_memory(void) {
    return memfd_create("um-report", MFD_CLOEXEC);
}

static char *make_folder_in(const char *parent, struct failure *failure) {
    char *const path = template_in(parent);
    if (mkdtemp(path))
        return path;
    scratch_fail(failure, errno);
    free(path);
    return NULL;
}

char *scratch_folder(struct failure *failure) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    arrange_removal_once();
    pthread_mutex_lock(&lock);
    if (!root)
        root = make_folder_in(temporary_folder(), failure);
    pthread_mutex_unlock(&lock);
    return root ? make_folder_in(root, failure) : NULL;
}

void scratch_remove(const char *folder) {
    remove_tree(AT_FDCWD, folder);
}

void scratch_clear(void) {
    if (root)
        remove_tree(AT_FDCWD, root);
    free(atomic_exchange(&root, NULL));
}

int scratch_open_draft(const char *target) {
    arrange_removal_once();
    struct buffer path = {0};
    buffer_printf(&path, "%.*s.um-report-XXXXXX", (int)(file_name_of(target) - target), target);
    const int file = mkostemp(path.data, O_CLOEXEC);
    const int error = errno;
    if (file >= 0)
        draft = buffer_release(&path);
    buffer_finish(&path);
    errno = error;
    return file;
}

int scratch_end_draft(const char *target) {
    if (!draft)
        return 0;
    const int error = target && rename(draft, target) != 0 ? errno : 0;
    if (!target || error)
        unlink(draft);
    free(atomic_exchange(&draft, NULL));
    return error;
}

bool scratch_fail(struct failure *failure, int error) {
    return FAIL(failure, "cannot write a temporary file in %s (set TMPDIR): %s", temporary_folder(),
                strerror(error));
}
