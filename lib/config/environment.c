#include "lib/config/environment.h"

#include "lib/base/clock.h"
#include "lib/base/paths.h"
#include "lib/config/job.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *value_of(const char *variable) {
    const char *const value = getenv(variable);
    return value && *value ? value : NULL;
}

static void set(const char *variable, const char *value) {
    const char *const old = getenv(variable);
    if (value && (!old || strcmp(old, value) != 0))
        setenv(variable, value, true);
}

static void set_and_free(const char *variable, char *value) {
    set(variable, value);
    free(value);
}

/* The run name that we last made up. If UMPROF_RUN differs from it, the user chose the name. */
#define DEFAULT_RUN_VARIABLE "UMPROF_DEFAULT_RUN"

static void rename_default_folder(const char *old_run, const char *run) {
    const char *const folder = value_of("UMPROF_OUTPUT");
    const char *const end = folder ? strrchr(folder, '/') : NULL;
    char *const old_end = um_format("/umprof-%s", old_run);
    if (end && old_end && strcmp(end, old_end) == 0)
        set_and_free("UMPROF_OUTPUT",
                     um_format("%.*s/umprof-%s", (int)(end - folder), folder, run));
    free(old_end);
}

/* Keeps a name that the user chose. A name that we made up in a batch script, mpirun or its daemon
 * is replaced by one from the launcher's variables, because each launch is a run of its own, and
 * its ranks may have inherited different names. */
static void name_run(void) {
    const char *const old = value_of(UM_RUN_VARIABLE), *const made = value_of(DEFAULT_RUN_VARIABLE);
    if (old && (!made || strcmp(old, made) != 0))
        return;
    char *const run = old ? um_job_launchers_name() : um_job_make_run_name();
    if (old && run)
        rename_default_folder(old, run);
    set(DEFAULT_RUN_VARIABLE, run);
    set_and_free(UM_RUN_VARIABLE, run);
}

/* Sets a mark that is unique to this launch, which a run's name need not be. Child processes
 * inherit the mark, so they can be told from a second recording under the same name. A rank of a
 * parallel job makes its own mark instead of keeping that of its script. */
static void mark_launch(void) {
    const struct um_job job = um_job_read();
    const char *const old = value_of(UM_LAUNCH_VARIABLE);
    char *const mark = um_format("%d/%u:%d.%llx", job.rank, job.ranks, getpid(),
                                 (unsigned long long)um_clock_read(CLOCK_REALTIME));
    if (mark && (!old || (job.ranks > 1 && strncmp(old, mark, strcspn(mark, ":") + 1) != 0)))
        set(UM_LAUNCH_VARIABLE, mark);
    free(mark);
}

void um_environment_name_run(void) {
    name_run();
    mark_launch();
    if (!value_of("UMPROF_OUTPUT") && value_of(UM_RUN_VARIABLE))
        set_and_free("UMPROF_OUTPUT", um_format("umprof-%s", value_of(UM_RUN_VARIABLE)));
    static const char *const folders[] = {"UMPROF_OUTPUT", "UMPROF_LOCAL_DIR"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        if (value_of(folders[i]))
            set_and_free(folders[i], um_absolute_path(value_of(folders[i])));
    }
    const char *const cupti = value_of("UMPROF_CUPTI");
    if (cupti && strchr(cupti, '/')) /* a bare name is for the loader to find */
        set_and_free("UMPROF_CUPTI", um_absolute_path(cupti));
}

void um_environment_fix_run_name(void) {
    unsetenv(DEFAULT_RUN_VARIABLE);
}

static bool is_collector(const char *path, size_t length) {
    const char *const slash = memrchr(path, '/', length);
    return strncmp(slash ? slash + 1 : path, "libumprof.so", strlen("libumprof.so")) == 0;
}

const char *um_environment_other_tool(const char *variable) {
    const char *const value = value_of(variable);
    return value && !is_collector(value, strlen(value)) ? value : NULL;
}

void um_environment_inject(const char *library) {
    if (!um_environment_other_tool(UM_CUDA_VARIABLE))
        set(UM_CUDA_VARIABLE, library);
    if (!um_environment_other_tool(UM_NVTX_VARIABLE))
        set(UM_NVTX_VARIABLE, library);
}

/* Kokkos loads only the first of a list; tools such as its sampler load the others themselves. */
static bool keep_users_tool(const char *variable) {
    const char *list = value_of(variable);
    if (list && is_collector(list, strcspn(list, ";")))
        list += strcspn(list, ";") + (strchr(list, ';') != NULL);
    if (list && *list)
        set(UM_KOKKOS_TOOL_VARIABLE, list);
    return list && *list;
}

/* Whether the program is given --kokkos-tools-library. Old Kokkos aborts if that argument differs
 * from KOKKOS_PROFILE_LIBRARY. */
static bool names_a_tool(char *const *arguments) {
    for (; arguments && *arguments; arguments++) {
        if (strncmp(*arguments, "--kokkos-tools-library", strlen("--kokkos-tools-library")) == 0)
            return true;
    }
    return false;
}

void um_environment_inject_kokkos(const char *library, enum um_kokkos_age age,
                                  char *const *arguments) {
    /* A user who set the old variable may have an old Kokkos linked statically, which we cannot
     * detect. If their Kokkos is new, they get its warning with or without us. */
    if (keep_users_tool(UM_OLD_KOKKOS_VARIABLE) && age == UM_KOKKOS_UNKNOWN) {
        set("UMPROF_OLD_KOKKOS", "1");
        age = UM_KOKKOS_OLD;
    }
    keep_users_tool(UM_NEW_KOKKOS_VARIABLE);
    set(UM_NEW_KOKKOS_VARIABLE, library);
    if (age == UM_KOKKOS_OLD && !names_a_tool(arguments))
        set(UM_OLD_KOKKOS_VARIABLE, library);
    else
        unsetenv(UM_OLD_KOKKOS_VARIABLE);
}
