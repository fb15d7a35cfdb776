#include "lib/session/identity.h"

#include "lib/base/clock.h"
#include "lib/base/paths.h"
#include "lib/config/active_options.h"
#include "lib/config/environment.h"
#include "lib/record/meta.h"
#include "lib/record/namer.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { COMMAND_BYTES = 4096 };

static struct um_identity identity;

static void settle(void) {
    identity.job = um_job_read();
    um_namer_find();
    const char *const run = getenv(UM_RUN_VARIABLE), *const output = getenv("UMPROF_OUTPUT");
    identity.run = run && *run ? strdup(run) : um_job_make_run_name();
    char *const folder = output && *output ? strdup(output)
                         : identity.run    ? um_format("umprof-%s", identity.run)
                                           : NULL;
    identity.folder = folder ? um_absolute_path(folder) : NULL;
    free(folder);
}

const struct um_identity *um_identity(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, settle);
    return &identity;
}

static void read_command(char command[COMMAND_BYTES]) {
    const int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    const ssize_t size = file < 0 ? 0 : read(file, command, COMMAND_BYTES - 1);
    if (file >= 0)
        close(file);
    command[size > 0 ? size : 0] = '\0';
    const bool keeps_arguments = um_options.arguments && !um_options.no_arguments;
    for (ssize_t i = 0; keeps_arguments && i + 1 < size; i++) {
        if (command[i] == '\0')
            command[i] = ' ';
    }
}

char *um_identity_log(void) {
    const struct um_job job = um_identity()->job;
    struct utsname system = {0};
    uname(&system);
    char command[COMMAND_BYTES];
    read_command(command);
    um_meta(UM_EVENT(um_now(), PROCESS, process, .pid = (uint32_t)getpid(), .rank = job.rank,
                     .ranks = job.ranks, .page_size = (uint32_t)sysconf(_SC_PAGESIZE),
                     .origin = UM_ORIGIN_COLLECTOR, .host = um_text_of(system.nodename),
                     .command = um_text_of(command), .run = um_text_of(identity.run)));
    um_property(UM_PROPERTY_UMPROF_VERSION, UMPROF_VERSION);
    um_property(UM_PROPERTY_ARCHITECTURE, system.machine);
    if (um_options.ranks)
        um_property(UM_PROPERTY_RECORDED_RANKS, um_options.ranks);

    system.nodename[strcspn(system.nodename, "./")] = '\0';
    const char *const host = *system.nodename ? system.nodename : "host";
    return job.rank < 0 ? um_format("%s-pid%d", host, getpid())
                        : um_format("%s-rank%d-pid%d", host, job.rank, getpid());
}
