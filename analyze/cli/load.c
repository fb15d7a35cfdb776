#include "analyze/cli/load.h"

#include "analyze/attribute/attribute.h"
#include "analyze/base/strings.h"
#include "analyze/cli/terminal.h"
#include "analyze/input/files/import_ranks.h"
#include "analyze/model/merge.h"
#include "analyze/model/summary.h"
#include "lib/format/number_list.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Workers are limited, since login nodes have hundreds of cores but also other users. The large
 * stack is for the demangler. */
enum { WORKERS_MAX = 16, WORKER_STACK_SIZE = 32 << 20 };

/* Of the time that a database takes, the share that goes to reading its tables. */
static const double import_share = 0.8;

struct job {
    const struct input_list *inputs;
    struct import_place *places;
    const struct team *team;
    struct attribute_options options;
    atomic_size_t next;
    atomic_uint_fast64_t bytes_done;
    uint64_t bytes;
    size_t cores_each;
};

struct worker {
    struct job *job;
    struct profile *profile;
    struct profile own_profile;
    pthread_t thread;
    const struct input_file *input;
    uint64_t bytes_reported;
    size_t failed_input;
    struct failure failure;
};

bool plan_profile(const struct options *options, const struct input_list *inputs,
                  uint32_t *dimensions, struct failure *failure) {
    const uint32_t compared = options->command == COMMAND_DIFF
                                  ? DIMENSION(KERNEL) | DIMENSION(REGION) | DIMENSION(CAUSE)
                                  : 0;
    const uint32_t wanted = view_dimensions(&options->view) | options->format->dimensions;
    const bool reads_summary = input_list_has(inputs, INPUT_SUMMARY);
    *dimensions = options->format == &summary_format ? SUMMARY_DIMENSIONS
                                                     : wanted | compared | DIMENSION(RANK);
    if (!reads_summary)
        return true;
    *dimensions &= ~DIMENSION(RANK);
    const char *lack = NULL;
    if (options->has_time)
        lack = "holds no times, so --time needs the logs";
    else if (options->format->observer_create)
        lack = "holds no timeline, so this format needs the logs";
    else if (wanted & DIMENSION(INSTANCE))
        lack = "holds no instances, so --by instance needs the logs";
    else if (wanted & DIMENSION(THREAD))
        lack = "holds no threads, so --by thread needs the logs";
    else if (wanted & DIMENSION(RANK) && wanted & ~(DIMENSION(RANK) | DIMENSION(ALLOCATION)))
        lack = "keeps ranks apart only for allocations, so this view needs the logs";
    for (size_t i = 0; lack && i < inputs->files.count; i++) {
        if (inputs->files.items[i].kind == INPUT_SUMMARY)
            return FAIL(failure, "%s: a summary %s", inputs->files.items[i].name, lack);
    }
    return true;
}

static void report_share(struct worker *worker, double share) {
    const uint64_t bytes = (uint64_t)(share * (double)worker->input->size);
    if (bytes <= worker->bytes_reported)
        return;
    const uint64_t step = bytes - worker->bytes_reported;
    worker->bytes_reported = bytes;
    progress_update((double)(atomic_fetch_add(&worker->job->bytes_done, step) + step) /
                    (double)worker->job->bytes);
}

static void on_import_progress(void *worker, double share) {
    report_share(worker, share * import_share);
}

static void on_progress(void *context, double share) {
    struct worker *const worker = context;
    const double before = worker->input->kind == INPUT_DATABASE ? import_share : 0;
    report_share(worker, before + share * (1 - before));
}

static bool read_input(struct worker *worker, struct failure *failure) {
    const struct input_file *const input = worker->input;
    struct attribute_options options = worker->job->options;
    options.progress_context = worker;
    if (input->kind == INPUT_DATABASE) {
        const struct job *const job = worker->job;
        const struct import_place *const place =
            job->places ? &job->places[input - job->inputs->files.items] : NULL;
        struct imported_logs imported;
        bool is_fine = import_database(
            &imported, input->path,
            &(struct import_options){0, {job->cores_each, on_import_progress, worker}, place},
            failure);
        for (size_t i = 0; is_fine && i < imported.logs.count; i++)
            is_fine = attribute_log(worker->profile, imported.logs.items[i].file, input->name,
                                    &options, failure);
        imported_logs_finish(&imported);
        return is_fine;
    }
    const int file = open(input->path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return FAIL(failure, "%s", strerror(errno));
    const bool is_fine = input->kind == INPUT_SUMMARY
                             ? summary_read(worker->profile, file, failure)
                             : attribute_log(worker->profile, file, input->name, &options, failure);
    close(file);
    return is_fine;
}

static void note_unread(struct profile *profile, const char *name, const char *cause, bool is_log) {
    struct buffer text = {0};
    if (is_log)
        buffer_printf(&text, "A log could not be read (%s), so its figures are missing.", cause);
    else
        buffer_printf(&text, "Figures may be missing, as this was not read in full: %s.", cause);
    profile_add_note(profile, 0, is_log ? NOTE_CORRUPT : UM_NOTE_UNREAD_INPUT, text.data, 0, NULL,
                     name);
    buffer_finish(&text);
}

static void *work(void *context) {
    struct worker *const worker = context;
    struct job *const job = worker->job;
    while (worker->failed_input == (size_t)NO_INPUT) {
        const size_t index = atomic_fetch_add(&job->next, 1) * job->team->size + job->team->rank;
        if (index >= job->inputs->files.count)
            break;
        worker->input = &job->inputs->files.items[index];
        worker->bytes_reported = 0;
        struct failure failure;
        if (read_input(worker, &failure)) {
            report_share(worker, 1);
        } else if (worker->input->is_found && job->inputs->files.count > 1) {
            note_unread(worker->profile, worker->input->name, failure.text,
                        worker->input->kind == INPUT_LOG);
        } else {
            worker->failed_input = index;
            failure_set(&worker->failure, "%s: %s", worker->input->name, failure.text);
        }
    }
    return NULL;
}

size_t usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0
               ? MIN((size_t)CPU_COUNT(&cores), WORKERS_MAX)
               : 1;
}

/* Returns the first input that failed, which is the same however the work was shared. */
static size_t run_workers(struct job *job, struct profile *profile, struct failure *failure) {
    struct worker *const workers = allocate(WORKERS_MAX, sizeof *workers);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WORKER_STACK_SIZE);
    /* The other members of a team use the node's other cores. */
    const size_t cores = job->team->size > 1 ? 1 : usable_cores();
    const size_t wanted = job->options.observer ? 1 : MIN(cores, job->inputs->files.count);
    job->cores_each = cores / MAX(wanted, 1);
    job->options.has_spare_core = job->cores_each > 1;
    size_t count = 1;
    for (; count < wanted; count++) {
        struct worker *const worker = &workers[count];
        *worker =
            (struct worker){.job = job, .profile = &worker->own_profile, .failed_input = NO_INPUT};
        profile_init(worker->profile, profile->dimensions);
        worker->profile->folds_regions = profile->folds_regions;
        if (pthread_create(&worker->thread, &attributes, work, worker) != 0)
            break;
    }
    pthread_attr_destroy(&attributes);
    workers[0] = (struct worker){.job = job, .profile = profile, .failed_input = NO_INPUT};
    work(&workers[0]);

    size_t failed_input = NO_INPUT;
    for (size_t i = 0; i < count; i++) {
        if (i > 0) {
            pthread_join(workers[i].thread, NULL);
            profile_merge(profile, workers[i].profile);
            profile_finish(workers[i].profile);
        }
        if (workers[i].failed_input < failed_input) {
            failed_input = workers[i].failed_input;
            *failure = workers[i].failure;
        }
    }
    free(workers);
    return failed_input;
}

static bool has_selected_process(const struct profile *profile, const char *ranks) {
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_PROCESSES); id++) {
        const struct process *const process = profile_key(profile, TABLE_PROCESSES, id);
        if (!ranks || um_number_list_holds(ranks, process->rank))
            return true;
    }
    return false;
}

static bool explain_nothing_read(const struct profile *profile, struct failure *failure) {
    uint32_t *const ids = sorted_ids(profile, TABLE_NOTES);
    const struct note *const first = profile_key(profile, TABLE_NOTES, ids[0]);
    free(ids);
    return first ? FAIL(failure, "no input could be read. %s: %s",
                        or_empty(profile_string(profile, first->file)),
                        profile_string(profile, first->text))
                 : FAIL(failure, "the inputs hold no process");
}

bool load_profile(struct profile *profile, const struct input_list *inputs,
                  const struct options *options, const struct observer *observer,
                  const struct team *team, struct failure *failure) {
    const char *const ranks = options->view.filters.ranks;
    const struct symbol_paths paths = {options->sysroot, options->debug_folders.items,
                                       options->debug_folders.count, NULL};
    struct job job = {.inputs = inputs,
                      .places = import_places(inputs),
                      .team = team,
                      .options = {.symbolizer = symbolizer_create(&paths),
                                  .ranks = ranks,
                                  .region = options->view.filters.region,
                                  .from_ns = options->view.filters.from_ns,
                                  .to_ns = options->view.filters.to_ns,
                                  .observer = observer,
                                  .progress = on_progress}};
    for (size_t i = team->rank; i < inputs->files.count; i += team->size)
        job.bytes += inputs->files.items[i].size;
    size_t failed_input = run_workers(&job, profile, failure);
    progress_end();
    free(job.places);
    symbolizer_destroy(job.options.symbolizer);
    if (team->reduce)
        team->reduce(team, profile, &failed_input, failure);
    if (team->rank > 0)
        return true;
    if (failed_input != (size_t)NO_INPUT)
        return false;
    for (size_t i = 0; i < inputs->unread.count; i++)
        note_unread(profile, inputs->unread.items[i].name, inputs->unread.items[i].why, false);
    if (ranks && input_list_has(inputs, INPUT_SUMMARY))
        profile_add_note(profile, 0, UM_NOTE_NOT_RECORDED,
                         "A summary's findings, sizes and notes cover all of its ranks.", 0, NULL,
                         NULL);
    if (has_selected_process(profile, ranks))
        return true;
    return ranks ? FAIL(failure, "--rank: the inputs hold none of the ranks %s", ranks)
                 : explain_nothing_read(profile, failure);
}
