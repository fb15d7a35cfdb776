/* The one option table. um-record turns its arguments into variables; the library reads them. */
#ifndef UM_CONFIG_OPTIONS_H
#define UM_CONFIG_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

/* O(kind, field, option, variable, argument, default, help)
 * NAME and no-NAME are opposites. On the command line the last one counts. Where both variables
 * are set, the one that records less does. */
/* clang-format off */
#define UM_OPTIONS(O)                                                                            \
    O(PATH, output, "output", "UMPROF_OUTPUT", "DIR", NULL,                                      \
      "folder for the logs (default: a new umprof-RUN)")                                         \
    O(PATH, local_dir, "local-dir", "UMPROF_LOCAL_DIR", "DIR", NULL,                             \
      "write in this node-local folder; move the log at exit")                                   \
    O(LIST, ranks, "ranks", "UMPROF_RANKS", "LIST", NULL,                                        \
      "record only these ranks, such as 0,4-7")                                                  \
    O(TIME, delay_ns, "delay", "UMPROF_DELAY", "TIME", NULL,                                     \
      "record nothing until this long after the program starts")                                 \
    O(SPAN, duration_ns, "duration", "UMPROF_DURATION", "TIME", NULL,                            \
      "record for this long; the program runs on")                                               \
    O(RANGE, follows_profiler_api, "capture-range", "UMPROF_CAPTURE_RANGE", "RANGE", NULL,       \
      "cudaProfilerApi: record from cudaProfilerStart to Stop")                                  \
    O(TEXT, capture_region, "capture-region", "UMPROF_CAPTURE_REGION", "NAME", NULL,             \
      "record only inside this NVTX or Kokkos region")                                           \
    O(SIZE, max_size, "max-size", "UMPROF_MAX_SIZE", "SIZE", NULL,                               \
      "stop recording when a log reaches this size")                                             \
    O(SIZE, max_memory, "max-memory", "UMPROF_MAX_MEMORY", "SIZE", "64MiB",                      \
      "cap on records that wait for the disk")                                                   \
    O(FLAG, migrations_only, "migrations-only", "UMPROF_MIGRATIONS_ONLY", NULL, NULL,            \
      "record no page faults; tracing them slows the driver")                                        \
    O(FLAG, no_launch_stacks, "no-launch-stacks", "UMPROF_NO_LAUNCH_STACKS", NULL, NULL,         \
      "do not take a call stack at each kernel launch")                                          \
    O(FLAG, fault_stacks, "fault-stacks", "UMPROF_FAULT_STACKS", NULL, NULL,                     \
      "take a full call stack at each CPU page fault")                                           \
    O(FLAG, no_fault_stacks, "no-fault-stacks", "UMPROF_NO_FAULT_STACKS", NULL, NULL,            \
      "take none (default: a sample, where perf is allowed)")                                    \
    O(FLAG, system_memory, "system-memory", "UMPROF_SYSTEM_MEMORY", NULL, NULL,                  \
      "track large malloc, new and mmap allocations")                                            \
    O(FLAG, no_system_memory, "no-system-memory", "UMPROF_NO_SYSTEM_MEMORY", NULL, NULL,         \
      "do not (default: only where the GPU can use them)")                                       \
    O(SIZE, system_memory_min, "system-memory-min", "UMPROF_SYSTEM_MEMORY_MIN", "SIZE", "1MiB",  \
      "the smallest such allocation")                                                            \
    O(TIME, residency_interval_ns, "residency-interval", "UMPROF_RESIDENCY_INTERVAL", "TIME",    \
      "100ms", "how often to sample where pages live; 0 is never")                               \
    O(FLAG, old_kokkos, "old-kokkos", "UMPROF_OLD_KOKKOS", NULL, NULL,                           \
      "the program links Kokkos 3.6 or older statically")                                        \
    O(PATH, cupti, "cupti", "UMPROF_CUPTI", "FILE", NULL,                                        \
      "the libcupti.so to load")                                                                 \
    O(FLAG, late_counters, "late-counters", "UMPROF_LATE_COUNTERS", NULL, NULL,                  \
      "turn the counters on at the first managed allocation")                                    \
    O(FLAG, arguments, "arguments", "UMPROF_ARGUMENTS", NULL, NULL,                              \
      "put the program's arguments in the log")                                                  \
    O(FLAG, no_arguments, "no-arguments", "UMPROF_NO_ARGUMENTS", NULL, NULL,                     \
      "leave them out (the default)")                                                            \
    O(FLAG, quiet, "quiet", "UMPROF_QUIET", NULL, NULL,                                          \
      "do not say where the log went")
/* clang-format on */

/* An option that is not set is NULL, 0 or false. */
#define UM_OPTION_TYPE_PATH const char *
#define UM_OPTION_TYPE_LIST const char *
#define UM_OPTION_TYPE_SIZE uint64_t
#define UM_OPTION_TYPE_TIME uint64_t
#define UM_OPTION_TYPE_SPAN uint64_t
#define UM_OPTION_TYPE_TEXT const char *
#define UM_OPTION_TYPE_RANGE bool
#define UM_OPTION_TYPE_FLAG bool

#define UM_DECLARE_OPTION(kind, field, ...) UM_OPTION_TYPE_##kind field;
struct um_options {
    UM_OPTIONS(UM_DECLARE_OPTION)
};

/* Called for each value that cannot be used. */
typedef void um_option_complaint(const char *option, const char *variable, const char *value,
                                 const char *expected);

/* Reads the environment. A bad value gives the default and false; `complain` may be NULL. */
bool um_options_read(struct um_options *options, um_option_complaint *complain);

/* Whether any CPU faults are to get call stacks: all with fault_stacks, and else a sample. */
bool um_options_want_fault_stacks(const struct um_options *options);

/* A process with no rank, -1, counts as rank 0. */
bool um_options_select_rank(const struct um_options *options, int32_t rank);

#endif
