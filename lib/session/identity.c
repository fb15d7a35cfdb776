#include "lib/session/identity.h"

#include "lib/base/clock.h"
#include "lib/base/command_line.h"
#include "lib/base/hash.h"
#include "lib/base/paths.h"
#include "lib/config/active_options.h"
#include "lib/config/environment.h"
#include "lib/record/meta.h"
#include "lib/record/namer.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

static struct um_identity identity;

static void settle(void) {
    identity.job = um_job_read();
    um_namer_find();
    const char *const run = getenv(UM_RUN_VARIABLE), *const output = getenv("UMPROF_OUTPUT");
    identity.run = run && *run ? strdup(run) : um_job_make_run_name();
    const char *const launch = getenv(UM_LAUNCH_VARIABLE);
    identity.launch = launch ? (uint32_t)um_hash_bytes(0, launch, strlen(launch)) | 1 : 0;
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

char *um_identity_log(void) {
    const struct um_job job = um_identity()->job;
    struct utsname system = {0};
    uname(&system);
    const struct um_command_line *const command = um_command_line();
    const size_t length = um_keeps_arguments() ? strlen(command->text) : command->program_bytes;
    um_meta(UM_EVENT(um_now(), PROCESS, process, .pid = (uint32_t)getpid(), .rank = job.rank,
                     .ranks = job.ranks, .page_size = (uint32_t)sysconf(_SC_PAGESIZE),
                     .origin = UM_ORIGIN_COLLECTOR, .host = um_text_of(system.nodename),
                     .command = {command->text, length}, .run = um_text_of(identity.run),
                     .program_bytes = command->program_bytes, .launch = identity.launch));
    um_property(UM_PROPERTY_UMPROF_VERSION, UMPROF_VERSION);
    um_property(UM_PROPERTY_ARCHITECTURE, system.machine);
    if (um_options.ranks)
        um_property(UM_PROPERTY_RECORDED_RANKS, um_options.ranks);

    system.nodename[strcspn(system.nodename, "./")] = '\0';
    const char *const host = *system.nodename ? system.nodename : "host";
    return job.rank < 0 ? um_format("%s-pid%d", host, getpid())
                        : um_format("%s-rank%d-pid%d", host, job.rank, getpid());
}
