#include "lib/config/job.h"

#include "lib/base/clock.h"
#include "lib/base/hash.h"
#include "lib/base/paths.h"
#include "lib/format/launchers.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { ANCESTORS_MAX = 8, PROC_TEXT_BYTES = 4096 };

/* Slurm numbers its batch, interactive and extern steps from here; they launch no tasks. */
#define SLURM_SPECIAL_STEPS INT64_C(0xfffffff0)

/* -1 unless the variable holds a number. */
static int64_t number_in(const char *variable) {
    const char *const text = getenv(variable);
    if (!text || *text < '0' || *text > '9')
        return -1;
    char *end = NULL;
    const unsigned long long number = strtoull(text, &end, 10);
    return *end || number > UINT32_MAX ? -1 : (int64_t)number;
}

/* Whether this command was typed into the shell of `srun --pty`. Slurm sees that shell as one task,
 * but each command is a run of its own. Steps started from the shell inherit SLURM_PTY_PORT too,
 * but have no terminal. */
static bool is_typed_command(void) {
    const bool may_be = getenv("SLURM_PTY_PORT") && getpgrp() != getsid(0);
    const int terminal = may_be ? open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (terminal >= 0)
        close(terminal);
    return terminal >= 0;
}

static bool is_slurm_task(int32_t rank) {
    const int64_t step = number_in("SLURM_STEP_ID");
    return step >= 0 && step < SLURM_SPECIAL_STEPS && number_in("SLURM_PROCID") == rank &&
           !is_typed_command();
}

static int64_t size_from(const struct um_launcher *launcher, int32_t rank) {
    if (number_in(launcher->rank) != rank)
        return -1;
    const int64_t size = number_in(launcher->size);
    if (!launcher->is_slurm)
        return size;
    return !is_slurm_task(rank) ? -1 : size > 0 ? size : number_in("SLURM_NTASKS");
}

struct um_job um_job_read(void) {
    struct um_job job = {.rank = -1};
    for (size_t i = 0; i < UM_LAUNCHER_COUNT && job.ranks == 0; i++) {
        const int64_t rank = number_in(um_launchers[i].rank);
        if (job.rank < 0 && rank <= INT32_MAX)
            job.rank = (int32_t)rank;
        const int64_t size = job.rank < 0 ? -1 : size_from(&um_launchers[i], job.rank);
        if (size > job.rank)
            job.ranks = (uint32_t)size;
    }
    return job;
}

/* Adds the variables that are set to the hash. A hash of 0 stays 0 if none is set. */
static uint64_t hash_variables(uint64_t hash, const char *const *variables) {
    for (; *variables; variables++) {
        const char *const value = getenv(*variables);
        hash = value && *value ? um_hash_bytes(hash, value, strlen(value)) : hash;
    }
    return hash;
}

static size_t read_proc(long pid, const char *name, char text[PROC_TEXT_BYTES]) {
    snprintf(text, PROC_TEXT_BYTES, "/proc/%ld/%s", pid, name);
    const int file = open(text, O_RDONLY | O_CLOEXEC);
    const ssize_t size = file < 0 ? 0 : read(file, text, PROC_TEXT_BYTES - 1);
    if (file >= 0)
        close(file);
    text[size > 0 ? size : 0] = '\0';
    return size > 0 ? (size_t)size : 0;
}

/* MPICH's Hydra puts no job id in the environment. But its proxies on all nodes, which are the
 * ranks' ancestors, have the same --control-port on their command lines. */
static uint64_t hash_hydra_port(void) {
    static const char option[] = "--control-port";
    char text[PROC_TEXT_BYTES];
    long pid = getppid();
    for (int i = 0; i < ANCESTORS_MAX && pid > 1; i++) {
        const size_t size = read_proc(pid, "cmdline", text);
        const char *const found = memmem(text, size, option, sizeof option);
        if (found)
            return um_hash_bytes(0, found + sizeof option, strlen(found + sizeof option));
        read_proc(pid, "status", text);
        const char *const parent = strstr(text, "\nPPid:");
        pid = parent ? strtol(parent + strlen("\nPPid:"), NULL, 10) : 0;
    }
    return 0;
}

/* Cray's Slurm gives all steps of a job the same PMI_JOBID. */
static bool is_blind_to_steps(const struct um_launcher *launcher, int32_t rank) {
    return strcmp(launcher->rank, "PMI_RANK") == 0 && is_slurm_task(rank) &&
           number_in("PMI_JOBID") >= 0 && number_in("PMI_JOBID") == number_in("SLURM_JOB_ID");
}

/* Hashes the job id of the launcher that numbered this rank. Another launcher's id will not do:
 * under mpirun, Slurm's step differs from node to node. Launchers that give the same rank, such as
 * PALS and its PMI, are treated as one. */
static uint64_t hash_launcher(int32_t rank) {
    uint64_t hash = 0;
    for (size_t i = 0; i < UM_LAUNCHER_COUNT && !hash; i++) {
        if (number_in(um_launchers[i].rank) != rank)
            continue;
        if (is_blind_to_steps(&um_launchers[i], rank))
            return 0;
        hash = hash_variables(0, um_launchers[i].identity);
        if (!hash && strcmp(um_launchers[i].rank, "PMI_RANK") == 0)
            hash = hash_hydra_port();
    }
    return hash;
}

static uint64_t hash_host(uint64_t hash) {
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    return um_hash_bytes(hash, host, strlen(host));
}

/* The date is worked out here, since gmtime would load the time zone before the host has set it. */
static char *name_by_time(void) {
    const uint64_t now = um_clock_read(CLOCK_REALTIME);
    const unsigned second = (unsigned)(now / UM_NS_PER_S % 86400);
    unsigned day = (unsigned)(now / UM_NS_PER_S / 86400), year = 1970, month = 0;
    for (;; year += month == 11, month = (month + 1) % 12) {
        const bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        const unsigned days = month == 1 ? 28U + is_leap : 31 - month % 7 % 2;
        if (day < days)
            break;
        day -= days;
    }
    const uint64_t hash = hash_host(um_hash_add(now, (uint64_t)getpid() << 40));
    return um_format("%u%02u%02u-%02u%02u%02u-%06x", year, month + 1, day + 1, second / 3600,
                     second / 60 % 60, second % 60, (unsigned)(hash >> 40));
}

static char *name_by_hash(uint64_t hash) {
    return um_format("job-%010llx", (unsigned long long)(hash >> 24));
}

static const char *const batch_job[] = {"SLURM_JOB_ID", "SLURM_RESTART_COUNT", "PBS_JOBID",
                                        "LSB_JOBID", NULL};

char *um_job_launchers_name(void) {
    const struct um_job job = um_job_read();
    if (job.rank < 0 || job.ranks == 1)
        return NULL;
    const uint64_t hash = hash_launcher(job.rank);
    /* Open MPI does not pass the batch system's variables to the nodes that it reaches by ssh. */
    const bool is_open_mpi = number_in("OMPI_COMM_WORLD_RANK") == job.rank;
    if (hash)
        return name_by_hash(is_open_mpi ? hash : hash_variables(hash, batch_job));
    if (!is_slurm_task(job.rank))
        return NULL;
    const long id = number_in("SLURM_JOB_ID"), step = number_in("SLURM_STEP_ID");
    const long restarts = number_in("SLURM_RESTART_COUNT");
    return restarts > 0 ? um_format("slurm-%ld.%ld-%ld", id, step, restarts)
                        : um_format("slurm-%ld.%ld", id, step);
}

char *um_job_make_run_name(void) {
    char *const name = um_job_launchers_name();
    if (name)
        return name;
    if (um_job_read().ranks <= 1)
        return name_by_time();
    const uint64_t hash = hash_variables(0, batch_job);
    /* With no job id, use the parent's pid, which at least the ranks of one node share. */
    return name_by_hash(hash ? hash : hash_host((uint64_t)getppid()));
}
