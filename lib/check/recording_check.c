#include "lib/check/recording_check.h"

#include "lib/base/system_files.h"
#include "lib/check/child.h"
#include "lib/check/driver_probe.h"
#include "lib/check/log_facts.h"
#include "lib/check/verdict.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ASK_FOR_HELP "try another CUPTI with --cupti; `make check-gpu` gathers a bug report"

enum { TRAFFIC_SECONDS = 25, REPORT_SECONDS = 8 };

static bool is_migration(enum um_counter kind) {
    return kind == UM_COUNTER_HTOD || kind == UM_COUNTER_DTOH;
}

static void check_counter(const struct um_log_facts *facts, enum um_counter kind) {
    static const char *const subjects[] = {
        [UM_COUNTER_HTOD] = "host to GPU",       [UM_COUNTER_DTOH] = "GPU to host",
        [UM_COUNTER_CPU_FAULT] = "CPU faults",   [UM_COUNTER_GPU_FAULT] = "GPU faults",
        [UM_COUNTER_THRASHING] = "thrashing",    [UM_COUNTER_THROTTLING] = "throttling",
        [UM_COUNTER_REMOTE_MAP] = "remote maps", [UM_COUNTER_DTOD] = "GPU to GPU",
    };
    const char *subject = subjects[kind];
    const enum um_verdict if_absent = is_migration(kind) ? UM_VERDICT_FAILED : UM_VERDICT_LIMITED;
    if (!(facts->counters >> kind & 1))
        um_verdict(if_absent, subject, "not available%s",
                   is_migration(kind) ? "" : "; reports will show a dash");
    else if (kind > UM_COUNTER_GPU_FAULT)
        um_verdict(UM_VERDICT_OK, subject, "accepted; the probe causes none");
    else if (facts->records[kind] > 0)
        um_verdict(UM_VERDICT_OK, subject, "%" PRIu64 " records", facts->records[kind]);
    else
        um_verdict(if_absent, subject, "accepted, but no record came; " ASK_FOR_HELP);
}

/* The collector's notes hold each cause and its remedy. */
static void check_counters(const struct um_log_facts *facts) {
    if (facts->cupti_version[0] && facts->counters)
        um_verdict(UM_VERDICT_OK, "CUPTI", "version %s", facts->cupti_version);
    for (size_t i = 0; i < facts->note_count; i++)
        um_verdict(facts->counters ? UM_VERDICT_LIMITED : UM_VERDICT_FAILED, "CUPTI", "%s",
                   facts->notes[i]);
    if (!facts->counters && facts->note_count == 0)
        um_verdict(UM_VERDICT_FAILED, "CUPTI",
                   "no counter was switched on (result %" PRIu32 "); " ASK_FOR_HELP,
                   facts->refusal);
    for (enum um_counter kind = UM_COUNTER_HTOD; kind <= UM_COUNTER_DTOD; kind++)
        check_counter(facts, kind);
    if (!facts->is_ended)
        um_verdict(UM_VERDICT_FAILED, "log", "it has no end marker; " ASK_FOR_HELP);
    if (facts->lost)
        um_verdict(UM_VERDICT_LIMITED, "log", "%" PRIu64 " records were lost; " ASK_FOR_HELP,
                   facts->lost);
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

/* Finds the next such key of the report, and gives its number. */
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
        um_verdict(UM_VERDICT_OK, "report", "%d MiB went each way, as was known",
                   UM_PREFETCHED_BYTES >> 20);
    else
        um_verdict(UM_VERDICT_FAILED, "report",
                   "%d bytes were moved each way, but it shows %" PRIu64 " to the GPU and %" PRIu64
                   " to the host; " ASK_FOR_HELP,
                   UM_PREFETCHED_BYTES, to_gpu, to_host);
}

static void check_in_folder(const char *prefix, const char *folder) {
    static struct um_child child;
    static struct um_log_facts facts;
    char library[PATH_MAX + 32];
    snprintf(library, sizeof library, "%s/lib/libumprof.so", prefix);
    struct um_driver_probe probe = {.library = library, .folder = folder};
    if (!um_child_run(&child, um_probe_traffic, &probe, sizeof probe, TRAFFIC_SECONDS)) {
        um_verdict(UM_VERDICT_FAILED, "recording", "the probe %s; " ASK_FOR_HELP ". %.400s",
                   child.failure, child.output);
    } else if (probe.failure[0]) {
        um_verdict(UM_VERDICT_FAILED, "recording",
                   "%s; see with nvidia-smi whether the GPU is full or held by another process",
                   probe.failure);
    } else if (!um_log_facts_read(folder, &facts)) {
        um_verdict(UM_VERDICT_FAILED, "recording",
                   "no log was written; see that %s loads (ldd) and that TMPDIR has room. %.400s",
                   library, child.output);
    } else {
        check_counters(&facts);
        if (facts.records[UM_COUNTER_HTOD] || facts.records[UM_COUNTER_DTOH])
            check_report(prefix, folder);
    }
}

static void remove_entry(const char *path, const char *name, void *context) {
    (void)name, (void)context;
    unlink(path);
}

void um_check_recording(const char *prefix) {
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/umprof-check-XXXXXX", parent);
    if (!mkdtemp(folder)) {
        um_verdict(UM_VERDICT_FAILED, "recording", "%s: %s; set TMPDIR to a writable folder",
                   parent, strerror(errno));
        return;
    }
    check_in_folder(prefix, folder);
    um_folder_entries("", folder, remove_entry, NULL);
    rmdir(folder);
}
