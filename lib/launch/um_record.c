/* Sets the environment, then becomes the program; or, for --report, waits for it. */
#include "lib/base/paths.h"
#include "lib/config/environment.h"
#include "lib/config/job.h"
#include "lib/launch/arguments.h"
#include "lib/launch/child.h"
#include "lib/launch/companion.h"
#include "lib/launch/malloc_reach.h"
#include "lib/launch/runs.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* As shells have them. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };
enum { NAMING_PATIENCE_MS = 5000 }; /* a process that outlives the program holds its namer */

static char *or_exit(char *text) {
    if (!text) {
        um_complain("%m");
        exit(UM_EXIT_USAGE);
    }
    return text;
}

/* Relative to this program, so that an installation can be moved. */
static char *installed_path(const char *relative) {
    char *const self = or_exit(realpath("/proc/self/exe", NULL));
    *strrchr(self, '/') = '\0';
    char *const path = or_exit(um_format("%s/../%s", self, relative));
    free(self);
    return path;
}

static char *installed_file(const char *relative) {
    char *const path = installed_path(relative);
    char *const file = realpath(path, NULL);
    if (!file) {
        um_complain("%s: %m. Build or install umprof again.", path);
        exit(UM_EXIT_USAGE);
    }
    free(path);
    return file;
}

static void join(const char *variable, const char *first, const char *second) {
    const bool has_both = first && *first && second && *second;
    char *const list =
        or_exit(um_format("%s%s%s", first ? first : "", has_both ? ":" : "", second ? second : ""));
    setenv(variable, list, true);
    free(list);
}

/* UMPROF_SYSTEM_MEMORY=0 has always meant no. */
static bool tracks_malloc(const struct um_options *options) {
    const char *const chosen = getenv("UMPROF_SYSTEM_MEMORY");
    if (options->no_system_memory || (chosen && *chosen))
        return options->system_memory;
    return um_gpu_reaches_malloc();
}

/* LD_PRELOAD cannot hold a space, but the loader's search path can. The folder that we add to it
 * holds no library but ours, so the program loads nothing else from there. */
static void let_loader_find_ours(void) {
    char *const folder = installed_file("libexec/umprof");
    join("LD_LIBRARY_PATH", getenv("LD_LIBRARY_PATH"), folder);
    free(folder);
}

static void preload(const char *library, const struct um_options *options) {
    const bool wants_hooks = tracks_malloc(options), has_space = strchr(library, ' ');
    const bool is_unreachable = strchr(library, ':') || (has_space && strchr(library, ';'));
    if (is_unreachable && options->system_memory) {
        um_complain("--system-memory needs LD_PRELOAD, which cannot hold the colon or semicolon "
                    "in %s. Install umprof under another path.",
                    library);
        exit(UM_EXIT_USAGE);
    }
    /* Without the hooks, it is enough that CUDA, NVTX and Kokkos load us by their own variables. */
    if (is_unreachable || (has_space && !wants_hooks))
        return;
    if (has_space)
        let_loader_find_ours();
    const char *const preloads = getenv("LD_PRELOAD");
    if (!preloads || !strstr(preloads, has_space ? basename(library) : library))
        join("LD_PRELOAD", preloads, has_space ? basename(library) : library);
    if (wants_hooks) { /* first, to see the calls that go on to another allocator */
        char *const hooks = installed_file("lib/libumprof-system.so");
        join("LD_PRELOAD", has_space ? basename(hooks) : hooks, getenv("LD_PRELOAD"));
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

struct launch {
    const struct um_arguments *arguments;
    struct um_job job;
    int lifeline; /* as in struct um_companion */
};

static void start_companion(const struct launch *launch) {
    const struct um_arguments *const arguments = launch->arguments;
    const char *const folder = or_exit(getenv("UMPROF_OUTPUT"));
    const char *const run = or_exit(getenv(UM_RUN_VARIABLE));
    char *const namer = installed_path("libexec/umprof/um-names");
    char *const heartbeat = arguments->should_report && launch->job.rank > 0
                                ? um_heartbeat_path(folder, run, launch->job.rank)
                                : NULL;
    /* A report misses the logs by itself, and one rank can speak for a job. */
    const bool misses_log =
        !arguments->options.quiet && !arguments->should_report && launch->job.rank <= 0;
    um_companion_start(&(struct um_companion){.namer = namer,
                                              .heartbeat = heartbeat,
                                              .program = misses_log ? arguments->program[0] : NULL,
                                              .folder = folder,
                                              .run = run,
                                              .lifeline = launch->lifeline});
    free(heartbeat);
    free(namer);
}

/* Without a rank, the program may be a launcher whose ranks are recorded. */
static int become_program(const void *context) {
    const struct launch *const launch = context;
    prepare(launch->arguments);
    if (launch->job.ranks <= 1 ||
        um_options_select_rank(&launch->arguments->options, launch->job.rank))
        start_companion(launch);
    const int status = become(launch->arguments->program);
    um_companion_excuse_log();
    return status;
}

static int become_reporter(const void *command) {
    return become(command);
}

static void report(char *reporter, const struct um_options *options) {
    char *command[7] = {reporter, "--run", getenv(UM_RUN_VARIABLE)};
    size_t count = 3;
    if (options->arguments && !options->no_arguments)
        command[count++] = "--arguments";
    command[count++] = "--";
    command[count] = getenv("UMPROF_OUTPUT");
    um_run_child(become_reporter, command, -1);
}

/* A program that dies cannot wait for its names, so we do. */
static int run_and_await_names(const struct um_arguments *arguments, struct um_job job) {
    int lifeline[2] = {-1, -1};
    const bool has_lifeline = pipe2(lifeline, O_CLOEXEC) == 0;
    const int status =
        um_run_child(become_program, &(struct launch){arguments, job, lifeline[1]}, lifeline[0]);
    if (has_lifeline)
        poll(&(struct pollfd){.fd = lifeline[0], .events = POLLIN}, 1, NAMING_PATIENCE_MS);
    return status;
}

/* Rank 0 has no heartbeat, so its file is free to say that the program skipped MPI_Finalize. */
static int run_and_await_ranks(const struct um_arguments *arguments, struct um_job job,
                               const char *folder) {
    const char *const run = or_exit(getenv(UM_RUN_VARIABLE));
    char *const unfinalized = or_exit(um_heartbeat_path(folder, run, 0));
    setenv(UM_UNFINALIZED_VARIABLE, unfinalized, true);
    const int status = run_and_await_names(arguments, job);
    uint32_t recorded = 0;
    for (uint32_t rank = 0; rank < job.ranks; rank++)
        recorded += um_options_select_rank(&arguments->options, (int32_t)rank);
    um_await_ranks(folder, run, recorded, unlink(unfinalized) == 0 || status != 0);
    free(unfinalized);
    return status;
}

static _Noreturn void record_and_report(const struct um_arguments *arguments, struct um_job job) {
    char *const reporter = installed_file("bin/um-report");
    um_environment_fix_run_name();
    const char *const folder = or_exit(getenv("UMPROF_OUTPUT"));
    const int status = job.ranks > 1 ? run_and_await_ranks(arguments, job, folder)
                                     : run_and_await_names(arguments, job);
    const bool could_not_run = WIFEXITED(status) && WEXITSTATUS(status) >= EXIT_CANNOT_RUN &&
                               WEXITSTATUS(status) <= EXIT_NOT_FOUND;
    if (!could_not_run || access(folder, F_OK) == 0)
        report(reporter, &arguments->options);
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
    return become_program(&(struct launch){&arguments, job, -1});
}
