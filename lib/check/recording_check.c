#include "lib/check/recording_check.h"

#include "lib/check/other_ways.h"
#include "lib/check/trial.h"
#include "lib/check/verdict.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ASK_FOR_HELP "try a newer CUPTI with --cupti; `make check-gpu` gathers a bug report"

enum { REPORT_SECONDS = 8 };

static bool is_migration(enum um_counter kind) {
    return kind == UM_COUNTER_HTOD || kind == UM_COUNTER_DTOH;
}

static void check_counter(const struct um_log_digest *digest, enum um_counter kind) {
    static const char *const subjects[] = {
        [UM_COUNTER_HTOD] = "host to GPU",       [UM_COUNTER_DTOH] = "GPU to host",
        [UM_COUNTER_CPU_FAULT] = "CPU faults",   [UM_COUNTER_GPU_FAULT] = "GPU faults",
        [UM_COUNTER_THRASHING] = "thrashing",    [UM_COUNTER_THROTTLING] = "throttling",
        [UM_COUNTER_REMOTE_MAP] = "remote maps", [UM_COUNTER_DTOD] = "GPU to GPU",
    };
    const char *subject = subjects[kind];
    const enum um_verdict if_absent = is_migration(kind) ? UM_VERDICT_FAILED : UM_VERDICT_LIMITED;
    if (!(digest->counters >> kind & 1))
        um_verdict(if_absent, subject, "not available%s",
                   is_migration(kind) ? "" : "; reports will show a dash");
    else if (kind > UM_COUNTER_GPU_FAULT)
        um_verdict(UM_VERDICT_UNSEEN, subject, "accepted, but this test causes none");
    else if (digest->records[kind] > 0)
        um_verdict(UM_VERDICT_OK, subject, "%" PRIu64 " records", digest->records[kind]);
    else
        um_verdict(if_absent, subject, "accepted, but no record came; " ASK_FOR_HELP);
}

/* The collector's notes hold each cause and its remedy. */
static void check_counters(const struct um_log_digest *digest) {
    if (digest->cupti_version[0] && digest->counters)
        um_verdict(UM_VERDICT_OK, "CUPTI", "version %s, %s", digest->cupti_version,
                   digest->cupti_path);
    for (size_t i = 0; i < digest->note_count; i++)
        um_verdict(digest->counters ? UM_VERDICT_LIMITED : UM_VERDICT_FAILED,
                   strstr(digest->notes[i], "CUPTI") ? "CUPTI" : "this node", "%s",
                   digest->notes[i]);
    if (!digest->counters && digest->note_count == 0)
        um_verdict(UM_VERDICT_FAILED, "CUPTI",
                   "no counter was switched on (result %" PRIu32 "); " ASK_FOR_HELP,
                   digest->refusal);
    for (enum um_counter kind = UM_COUNTER_HTOD; kind <= UM_COUNTER_DTOD; kind++)
        check_counter(digest, kind);
    if (!digest->is_ended)
        um_verdict(UM_VERDICT_FAILED, "log", "it has no end marker; " ASK_FOR_HELP);
    if (digest->lost)
        um_verdict(UM_VERDICT_LIMITED, "log", "%" PRIu64 " records were lost; " ASK_FOR_HELP,
                   digest->lost);
    if (digest->undated)
        um_verdict(UM_VERDICT_LIMITED, "log",
                   "%" PRIu64
                   " records have no time; name CUPTI 13.0 Update 1 or later with --cupti",
                   digest->undated);
}

static void check_launches(const struct um_log_digest *digest) {
    if (um_log_digest_matches_launch(digest))
        um_verdict(UM_VERDICT_OK, "launches", "a GPU record matches its launch");
    else
        um_verdict(UM_VERDICT_LIMITED, "launches",
                   "%s, so the GPU's traffic will have no line or region; " ASK_FOR_HELP,
                   digest->operation_count ? "no GPU record matches its launch"
                                           : "the GPU's work left no record");
}

static void check_devices(const struct um_log_digest *digest, int visible) {
    const int described = __builtin_popcountll(digest->devices);
    if (described < visible)
        um_verdict(UM_VERDICT_LIMITED, "devices",
                   "the log describes %d of %d GPUs, so shared-gpu and advice that depends on the "
                   "GPU will be missing; " ASK_FOR_HELP,
                   described, visible);
    else
        um_verdict(UM_VERDICT_OK, "devices", "the log has each GPU's UUID and size, from %s",
                   digest->has_devices_from_driver ? "the driver, as CUPTI sent no DEVICE record"
                                                   : "CUPTI");
}

struct report_command {
    char program[PATH_MAX + 32];
    const char *folder;
    int error;
};

static void run_report(void *state) {
    struct report_command *command = state;
    execl(command->program, "um-report", "--format", "json", "--by", "instance", command->folder,
          (char *)NULL);
    command->error = errno;
}

/* Finds the next occurrence of a key in the JSON report, and stores its value in `number`. */
static const char *next_number(const char *json, const char *quoted_key, uint64_t *number) {
    const char *key = json ? strstr(json, quoted_key) : NULL;
    const char *colon = key ? strchr(key, ':') : NULL;
    *number = colon ? strtoull(colon + 1, NULL, 10) : 0;
    return colon;
}

static void check_report(const char *prefix, const char *folder) {
    static struct um_child child;
    struct report_command command = {.folder = folder};
    snprintf(command.program, sizeof command.program, "%s/bin/um-report", prefix);
    if (!um_child_run(&child, run_report, &command, sizeof command, REPORT_SECONDS)) {
        um_verdict(UM_VERDICT_FAILED, "report", "um-report %s: %.400s", child.failure,
                   child.output);
        return;
    }
    if (command.error) {
        um_verdict(UM_VERDICT_LIMITED, "report", "not compared: %s: %s; `make analyzer` builds it",
                   command.program, strerror(command.error));
        return;
    }
    uint64_t size, to_gpu, to_host;
    const char *row = strstr(child.output, "\"rows\"");
    do
        row = next_number(row, "\"size_bytes\"", &size);
    while (row && size != UM_PREFETCHED_BYTES);
    next_number(row, "\"htod_bytes\"", &to_gpu);
    next_number(row, "\"dtoh_bytes\"", &to_host);
    if (to_gpu == UM_PREFETCHED_BYTES && to_host == UM_PREFETCHED_BYTES)
        um_verdict(UM_VERDICT_OK, "report", "%d MiB went each way, as expected",
                   UM_PREFETCHED_BYTES >> 20);
    else
        um_verdict(UM_VERDICT_FAILED, "report",
                   "%d bytes were moved each way, but it shows %" PRIu64 " to the GPU and %" PRIu64
                   " to the host; " ASK_FOR_HELP,
                   UM_PREFETCHED_BYTES, to_gpu, to_host);
}

static void judge(const struct um_trial *trial, const char *prefix) {
    if (trial->child.failure[0]) {
        um_verdict(UM_VERDICT_FAILED, "recording", "the probe %s; " ASK_FOR_HELP ". %.400s",
                   trial->child.failure, trial->child.output);
    } else if (trial->probe.failure[0]) {
        um_verdict(UM_VERDICT_FAILED, "recording",
                   "%s; see with nvidia-smi whether the GPU is full or held by another process",
                   trial->probe.failure);
    } else if (!trial->has_log) {
        um_verdict(UM_VERDICT_FAILED, "recording",
                   "no log was written; see that %s loads (ldd) and that TMPDIR has room. %.400s",
                   trial->probe.library, trial->child.output);
    } else {
        check_counters(&trial->digest);
        if (trial->digest.counters) {
            check_launches(&trial->digest);
            check_devices(&trial->digest, trial->probe.gpu_count);
        }
        if (trial->digest.records[UM_COUNTER_HTOD] || trial->digest.records[UM_COUNTER_DTOH])
            check_report(prefix, trial->probe.folder);
    }
}

static const char *check_in_folder(const char *prefix, const char *folder) {
    static struct um_trial trial;
    static char library[PATH_MAX + 32];
    snprintf(library, sizeof library, "%s/lib/libumprof.so", prefix);
    trial.probe = (struct um_driver_probe){.library = library, .folder = folder};
    um_trial_run(&trial);
    judge(&trial, prefix);
    const bool may_be_cupti = trial.child.failure[0] || (trial.has_log && !trial.probe.failure[0]);
    return may_be_cupti && !um_trial_has_worked(&trial) ? um_find_other_way(&trial) : NULL;
}

const char *um_check_recording(const char *prefix) {
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    static char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/umprof-check-XXXXXX", parent);
    if (!mkdtemp(folder)) {
        um_verdict(UM_VERDICT_FAILED, "recording", "%s: %s; set TMPDIR to a writable folder",
                   parent, strerror(errno));
        return NULL;
    }
    const char *const options = check_in_folder(prefix, folder);
    um_trial_empty_folder(folder);
    rmdir(folder);
    return options;
}
