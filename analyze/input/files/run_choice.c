#include "analyze/input/files/run_choice.h"

#include "analyze/base/map.h"
#include "analyze/base/strings.h"
#include "analyze/input/files/import_ranks.h"
#include "analyze/input/log/log_reader.h"
#include "lib/format/log_head.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define NO_RUN SIZE_MAX
enum { NS_PER_S = 1000000000 };

struct choice {
    struct input_list *list;
    struct runs runs;
    bool *is_unwanted, *is_read; /* by run */
    bool has_times;              /* every run says when it began */
};

/* Databases are grouped into runs by comparing them with each other. One that does not say when it
 * began gets the time of its file. */
static void place_databases(struct input_list *list) {
    struct import_place *const places = import_places(list);
    for (size_t i = 0; i < list->files.count; i++) {
        struct input_file *const file = &list->files.items[i];
        const char *const name = file_name_of(file->path);
        const uint64_t start =
            file->session.begin ? file->session.begin : (uint64_t)file->changed * NS_PER_S;
        if (file->kind == INPUT_DATABASE)
            input_add_recording(list, file,
                                (struct recording){places ? places[i].run : name, "", name, start,
                                                   file->session.end,
                                                   .rank = places ? (uint32_t)places[i].rank : 0,
                                                   .is_import = true});
    }
    free(places);
}

static uint64_t end_of_log(const char *path) {
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    struct log_reader *const reader = log_reader_create(file, &(struct failure){0});
    const uint64_t end = reader ? log_reader_state(reader).last_time : 0;
    log_reader_destroy(reader);
    close(file);
    return end;
}

/* The end times of logs matter only if a rank occurs twice, and finding them takes a read for each
 * block. */
static bool has_rank_twice(const recording_list *recordings) {
    struct interner seen = {.key_size = 2 * sizeof(uint64_t)};
    for (size_t i = 0; i < recordings->count; i++)
        interner_add(&seen, (uint64_t[]){(uintptr_t)recordings->items[i]->run_name,
                                         recordings->items[i]->rank});
    const bool has_twice = interner_count(&seen) < recordings->count;
    interner_finish(&seen);
    return has_twice;
}

static void find_runs(struct runs *runs, struct input_list *list) {
    place_databases(list);
    recording_list recordings = {0};
    for (size_t i = 0; i < list->files.count; i++) {
        for (size_t k = 0; k < list->files.items[i].recordings.count; k++)
            VECTOR_PUSH(&recordings, &list->files.items[i].recordings.items[k]);
    }
    const bool needs_ends = has_rank_twice(&recordings);
    for (size_t i = 0; needs_ends && i < list->files.count; i++) {
        const struct input_file *const file = &list->files.items[i];
        if (file->kind == INPUT_LOG && file->recordings.count > 0)
            file->recordings.items[0].end = end_of_log(file->path);
    }
    runs_init(runs, &recordings);
    free(recordings.items);
}

/* Where times are equal, the order of names decides, as in report1 and report2. */
static size_t later_of(const struct runs *runs, size_t a, size_t b) {
    if (a == NO_RUN || runs->all.items[a].start == runs->all.items[b].start)
        return a == NO_RUN ? b : MAX(a, b);
    return runs->all.items[a].start > runs->all.items[b].start ? a : b;
}

/* A run is dropped if any folder holds a later one beside it, so that a job's folders all give the
 * same run. */
static void pass_over_older_runs(const struct choice *choice) {
    struct map latest = {0}; /* by group, plus 1 */
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < choice->list->files.count; i++) {
            const struct input_file *const file = &choice->list->files.items[i];
            for (size_t k = 0; file->group && k < file->recordings.count; k++) {
                const size_t run = file->recordings.items[k].run;
                const size_t later =
                    later_of(&choice->runs, map_get(&latest, file->group).number - 1, run);
                map_put_number(&latest, file->group, later + 1);
                choice->is_unwanted[run] |= later != run;
            }
        }
    }
    map_finish(&latest);
}

/* Compares only the start of a long name, which is all that a log's head holds. */
static size_t find_label(const struct runs *runs, const char *wanted) {
    size_t found = NO_RUN;
    struct buffer label = {0};
    for (size_t run = 0; run < runs->all.count; run++) {
        buffer_truncate(&label, 0);
        buffer_add_run_label(&label, &runs->all.items[run]);
        if (strncmp(label.data, wanted, UM_HEAD_TEXT_BYTES - 1) == 0)
            found = run;
    }
    buffer_finish(&label);
    return found;
}

static int compare_starts(const void *left, const void *right, void *context) {
    (void)context;
    const struct named_run *const a = left;
    const struct named_run *const b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : strverscmp(a->name, b->name);
}

/* Lists, oldest first, the runs that are read or those that are not, of one name or of any. */
static size_t list_runs(struct buffer *out, const struct choice *choice, bool is_read,
                        const char *name) {
    VECTOR(struct named_run) listed = {0};
    for (size_t run = 0; run < choice->runs.all.count; run++) {
        if (choice->is_read[run] == is_read &&
            (!name || strcmp(name, choice->runs.all.items[run].name) == 0))
            VECTOR_PUSH(&listed, choice->runs.all.items[run]);
    }
    VECTOR_SORT(&listed, compare_starts, NULL);
    buffer_add_run_labels(out, listed.items, listed.count);
    free(listed.items);
    return listed.count;
}

/* Sets *chosen, or leaves it for "all". */
static bool find_chosen(const struct choice *choice, const struct input_options *options,
                        size_t *chosen, struct failure *failure) {
    const size_t count = choice->runs.all.count;
    *chosen = find_label(&choice->runs, options->run);
    if (*chosen != NO_RUN || count == 0 || strcmp(options->run, "all") == 0)
        return true;
    if (strcmp(options->run, "latest") == 0 || (options->takes_only_run && count == 1)) {
        for (size_t run = 0; run < count; run++)
            *chosen = later_of(&choice->runs, *chosen, run);
        return true;
    }
    struct buffer names = {0};
    list_runs(&names, choice, false, NULL);
    failure_set(failure, "--run: there is no run named '%s'; the inputs hold %s", options->run,
                buffer_string(&names));
    buffer_finish(&names);
    return false;
}

/* A file that does not say which run it belongs to is kept. */
static bool drop_unwanted(const struct choice *choice, bool is_by_option, struct failure *failure) {
    for (size_t i = 0; i < choice->list->files.count; i++) {
        struct input_file *const file = &choice->list->files.items[i];
        size_t unwanted = 0;
        for (size_t k = 0; k < file->recordings.count; k++)
            unwanted += choice->is_unwanted[file->recordings.items[k].run];
        if (unwanted > 0 && unwanted == file->recordings.count && (is_by_option || file->group))
            input_drop(file);
        else if (unwanted > 0 && is_by_option)
            return FAIL(failure, "--run: %s holds another run too, and a summary cannot be split",
                        file->name);
        for (size_t k = 0; k < file->recordings.count; k++)
            choice->is_read[file->recordings.items[k].run] = true;
    }
    input_list_close_gaps(choice->list);
    return true;
}

static void name_other_runs(const struct choice *choice, const char *name) {
    struct buffer others = {0};
    struct buffer *const text = &choice->list->other_runs;
    const size_t count = list_runs(&others, choice, false, name);
    if (count > 0) {
        buffer_start_sentence(text);
        buffer_add(text, choice->has_times ? "This is the latest run, "
                                           : "Not every run says when it began. This is ");
        list_runs(text, choice, true, NULL);
        buffer_printf(
            text,
            ". It leaves out %zu other run%s: %s. Choose one with --run NAME, or add them "
            "with --run all.",
            count, count > 1 ? "s" : "", others.data);
    }
    buffer_finish(&others);
}

bool choose_run(struct input_list *list, const struct input_options *options,
                struct failure *failure) {
    struct choice choice = {.list = list};
    find_runs(&choice.runs, list);
    const size_t count = choice.runs.all.count;
    choice.has_times = true;
    for (size_t run = 0; run < count; run++)
        choice.has_times &= choice.runs.all.items[run].start != 0;
    for (size_t i = 0; i < list->files.count; i++)
        choice.has_times &=
            list->files.items[i].kind != INPUT_DATABASE || list->files.items[i].session.begin != 0;
    choice.is_unwanted = allocate(count, sizeof(bool));
    choice.is_read = allocate(count, sizeof(bool));
    size_t chosen = NO_RUN;
    bool is_fine = !options->run || find_chosen(&choice, options, &chosen, failure);
    if (!options->run)
        pass_over_older_runs(&choice);
    for (size_t run = 0; chosen != NO_RUN && run < count; run++)
        choice.is_unwanted[run] = run != chosen;
    is_fine = is_fine && drop_unwanted(&choice, options->run != NULL, failure);
    /* Mention other runs of the same name, since the user may not know that it was used before. */
    if (is_fine)
        name_other_runs(&choice, options->run);
    free(choice.is_unwanted);
    free(choice.is_read);
    runs_finish(&choice.runs);
    return is_fine;
}
