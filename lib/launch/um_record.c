/* Sets the environment, then becomes the program; or, for --report, waits for it. */
#include "lib/base/paths.h"
#include "lib/config/environment.h"
#include "lib/config/job.h"
#include "lib/launch/arguments.h"
#include "lib/launch/child.h"
#include "lib/launch/runs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* As shells have them. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static char *or_exit(char *text) {
    if (!text) {
        um_complain("%m");
        exit(UM_EXIT_USAGE);
    }
    return text;
}

/* Relative to this program, so that an installation can be moved. */
static char *installed_file(const char *relative) {
    char *const self = or_exit(realpath("/proc/self/exe", NULL));
    *strrchr(self, '/') = '\0';
    char *const path = or_exit(um_format("%s/../%s", self, relative));
    char *const file = realpath(path, NULL);
    if (!file) {
        um_complain("%s: %m. Build or install umprof again.", path);
        exit(UM_EXIT_USAGE);
    }
    free(path);
    free(self);
    return file;
}

static void join(const char *variable, const char *first, const char *second) {
    const bool has_both = first && *first && second && *second;
    char *const list =
        or_exit(um_format("%s%s%s", first ? first : "", has_both ? ":" : "", second ? second : ""));
    setenv(variable, list, true);
    free(list);
}

static void preload(const char *library, const struct um_options *options) {
    if (strpbrk(library, ": ")) {
        /* CUDA, NVTX and Kokkos still load it through their own variables. */
        if (options->system_memory) {
            um_complain("--system-memory needs LD_PRELOAD, which cannot hold the spaces or colons "
                        "in %s. Install umprof under another path.",
                        library);
            exit(UM_EXIT_USAGE);
        }
        return;
    }
    const char *const preloads = getenv("LD_PRELOAD");
    if (!preloads || !strstr(preloads, library))
        join("LD_PRELOAD", preloads, library);
    if (options->system_memory) { /* first, to see the calls that go on to another allocator */
        char *const hooks = installed_file("lib/libumprof-system.so");
        join("LD_PRELOAD", hooks, getenv("LD_PRELOAD"));
        free(hooks);
    }
    /* A program built with AddressSanitizer would refuse to start behind any preload. */
    join("ASAN_OPTIONS", "verify_asan_link_order=0", getenv("ASAN_OPTIONS"));
}

static void prepare(const struct um_arguments *arguments) {
    char *const library = installed_file("lib/libumprof.so");
    const char *const other_tool = um_environment_other_tool(UM_CUDA_VARIABLE);
    if (other_tool)
        um_complain(UM_OTHER_TOOL_TEXT, other_tool);
    preload(library, &arguments->options);
    um_environment_inject(library);
    um_environment_inject_kokkos(library,
                                 arguments->options.old_kokkos ? UM_KOKKOS_OLD : UM_KOKKOS_UNKNOWN,
                                 arguments->program);
    free(library);
}

/* A collector that is preloaded into the check would keep the user's folder and options. */
static void drop_preloaded_collector(void) {
    const char *const preloads = getenv("LD_PRELOAD");
    if (!preloads)
        return;
    char *const list = or_exit(strdup(preloads));
    unsetenv("LD_PRELOAD");
    for (char *rest = list, *entry; (entry = strsep(&rest, ": "));) {
        if (!strstr(basename(entry), "libumprof"))
            join("LD_PRELOAD", getenv("LD_PRELOAD"), entry);
    }
    free(list);
}

static int become(char *const *command) {
    execvp(command[0], command);
    const int status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    um_complain("cannot run %s: %m", command[0]);
    return status;
}

static int become_program(const void *context) {
    const struct um_arguments *const arguments = context;
    prepare(arguments);
    return become(arguments->program);
}

static int become_reporter(const void *reporter) {
    char *const folder = getenv("UMPROF_OUTPUT");
    return become(
        (char *[]){(char *)reporter, "--run", getenv(UM_RUN_VARIABLE), "--", folder, NULL});
}

static _Noreturn void record_and_report(const struct um_arguments *arguments, struct um_job job) {
    char *const reporter = installed_file("bin/um-report");
    um_environment_fix_run_name();
    const int status = um_run_child(become_program, arguments);
    uint32_t recorded = 0;
    for (uint32_t rank = 0; rank < job.ranks; rank++)
        recorded += um_options_select_rank(&arguments->options, (int32_t)rank);
    const char *const folder = getenv("UMPROF_OUTPUT");
    if (job.ranks > 1)
        um_await_logs(folder, getenv(UM_RUN_VARIABLE), recorded);
    const bool could_not_run = WIFEXITED(status) && WEXITSTATUS(status) >= EXIT_CANNOT_RUN &&
                               WEXITSTATUS(status) <= EXIT_NOT_FOUND;
    if (!could_not_run || (folder && access(folder, F_OK) == 0))
        um_run_child(become_reporter, reporter);
    free(reporter);
    um_end_like(status);
}

int main(int count, char **words) {
    const struct um_arguments arguments = um_arguments_parse(count, words);
    if (arguments.should_check) {
        char *check[] = {installed_file("libexec/umprof/um-check"), NULL};
        drop_preloaded_collector();
        const int status = become(check);
        free(check[0]);
        return status;
    }
    um_environment_name_run();
    const struct um_job job = um_job_read();
    if (job.rank <= 0)
        um_warn_of_other_run(or_exit(getenv("UMPROF_OUTPUT")), or_exit(getenv(UM_RUN_VARIABLE)));
    if (job.rank <= 0 && arguments.should_report)
        record_and_report(&arguments, job);
    return become_program(&arguments);
}
