#include "analyze/input/files/input_choice.h"

#include "analyze/base/buffer.h"
#include "analyze/base/interner.h"
#include "analyze/base/strings.h"
#include "analyze/input/files/import_ranks.h"
#include "analyze/input/files/nsys_export.h"
#include "lib/format/log_head.h"

#include <inttypes.h>
#include <stdlib.h>

enum { RUNS_LISTED = 6, NS_PER_S = 1000000000 };

static void drop(struct input_file *file) {
    free(file->path);
    free(file->name);
    file->path = file->name = NULL;
}

static void close_gaps(struct input_list *list) {
    size_t kept = 0;
    for (size_t i = 0; i < list->files.count; i++) {
        if (list->files.items[i].path)
            list->files.items[kept++] = list->files.items[i];
    }
    list->files.count = kept;
}

static bool is_trace(const struct input_file *file) {
    return file->kind == INPUT_DATABASE || file->kind == INPUT_NSYS_REPORT;
}

static bool read_head(const struct input_file *file, struct um_log_head *head) {
    return file->kind == INPUT_LOG && um_log_head_read(file->path, head);
}

/* A log from um-report convert has its trace's name for a command. */
static void list_commands(struct interner *commands, const struct input_list *list, size_t first) {
    interner_add(commands, "");
    struct um_log_head head;
    for (size_t i = first; i < list->files.count; i++) {
        if (list->files.items[i].path && read_head(&list->files.items[i], &head))
            interner_add(commands, head.command);
    }
}

void choose_kind(struct input_list *list, size_t first) {
    bool has_logs = false, has_traces = false;
    for (size_t i = first; i < list->files.count; i++) {
        const struct input_file *const file = &list->files.items[i];
        has_logs |= file->kind == INPUT_LOG;
        has_traces |= is_trace(file);
    }
    struct interner commands = {0};
    if (has_logs && has_traces)
        list_commands(&commands, list, first);
    for (size_t i = first; i < list->files.count; i++) {
        struct input_file *const file = &list->files.items[i];
        const bool is_others = file->is_found && file->kind == INPUT_DATABASE &&
                               (has_logs || list->files.count > first + 1) &&
                               import_is_foreign(file->path);
        const bool is_beside_logs = has_logs && is_trace(file) && !is_others;
        if (is_beside_logs && !interner_find(&commands, file_name_of(file->path)))
            input_list_add_unread(list, file->name,
                                  "a trace is not added to the logs beside it; name it alone "
                                  "to read it, or move it away");
        if (is_others || is_beside_logs ||
            (file->kind == INPUT_SUMMARY && (has_logs || has_traces)))
            drop(file);
    }
    interner_finish(&commands);
    close_gaps(list);
}

/* Each of these says what a file is a form of, or nothing. */
typedef void describer(const struct input_file *file, struct buffer *description);

static void describe_file(const struct input_file *file, struct buffer *description) {
    buffer_printf(description, "%ju %ju", (uintmax_t)file->identity.device,
                  (uintmax_t)file->identity.inode);
}

static void describe_process(const struct input_file *file, struct buffer *description) {
    struct um_log_head head;
    if (read_head(file, &head))
        buffer_printf(description, "%" PRIu64 " %u %d %s %s", head.start_time, head.pid, head.rank,
                      head.host, head.run);
}

static void describe_trace(const struct input_file *file, struct buffer *description) {
    static const char *const suffixes[] = {".sqlite", ".nsys-rep", ".qdrep"};
    if (file->kind == INPUT_LOG)
        return;
    buffer_append(description, file->name, length_when_unpacked(file->name));
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (has_suffix(buffer_string(description), suffixes[i])) {
            buffer_truncate(description, description->size - strlen(suffixes[i]));
            return;
        }
    }
}

static bool is_stand_in(const struct input_file *file) {
    return has_suffix(file->path, UM_STAND_IN_SUFFIX);
}

/* An export saves running nsys, unless the report has been recorded again since. */
static bool is_better(const struct input_list *list, const struct input_file *file,
                      const struct input_file *other) {
    if (file->kind == other->kind)
        return is_stand_in(file) != is_stand_in(other) ? is_stand_in(other)
                                                       : file->size > other->size;
    const struct input_file *const report = file->kind == INPUT_NSYS_REPORT ? file : other;
    const struct input_file *const database = report == file ? other : file;
    return (list->nsys && report->changed > database->changed) == (report == file);
}

/* Two plain copies of a log stay, and the report says that it counts them twice. */
static void keep_one_form(struct input_list *list, describer *describe) {
    struct interner seen = {0};
    VECTOR(struct input_file *) kept = {0};
    struct buffer description = {0};
    for (size_t i = 0; i < list->files.count; i++) {
        struct input_file *const file = &list->files.items[i];
        buffer_truncate(&description, 0);
        describe(file, &description);
        if (description.size == 0)
            continue;
        const size_t index = interner_add(&seen, description.data) - 1;
        if (index >= kept.count) {
            VECTOR_PUSH(&kept, file);
            continue;
        }
        struct input_file **const other = &kept.items[index];
        if (describe == describe_process && !file->is_copy && !(*other)->is_copy &&
            !is_stand_in(file) && !is_stand_in(*other))
            continue;
        const bool replaces = is_better(list, file, *other);
        drop(replaces ? *other : file);
        *other = replaces ? file : *other;
    }
    buffer_finish(&description);
    free(kept.items);
    interner_finish(&seen);
    close_gaps(list);
}

static int compare_names(const void *a, const void *b, void *context) {
    (void)context;
    return strcmp(((const struct input_file *)a)->name, ((const struct input_file *)b)->name);
}

void drop_repeats(struct input_list *list) {
    VECTOR_SORT(&list->files, compare_names, NULL);
    keep_one_form(list, describe_file);
    keep_one_form(list, describe_trace);
    bool may_repeat = false;
    for (size_t i = 0; i < list->files.count; i++)
        may_repeat |= list->files.items[i].is_copy || is_stand_in(&list->files.items[i]);
    if (may_repeat)
        keep_one_form(list, describe_process);
}

bool export_reports(struct input_list *list, struct failure *failure) {
    bool is_fine = true;
    for (size_t i = 0; is_fine && i < list->files.count; i++) {
        struct input_file *const file = &list->files.items[i];
        if (file->kind != INPUT_NSYS_REPORT)
            continue;
        struct failure why;
        char *const database = list->nsys ? nsys_export(list->nsys, file->path, &why) : NULL;
        if (!list->nsys)
            nsys_explain_absence(file->name, &why);
        if (database) {
            free(file->path);
            file->path = database;
            file->kind = INPUT_DATABASE;
            continue;
        }
        failure_set(failure, "%s: %s", file->name, why.text);
        is_fine = file->is_found;
        input_list_add_unread(list, file->name, why.text);
        drop(file);
    }
    close_gaps(list);
    return is_fine && list->files.count > 0;
}

struct runs {
    struct interner names;
    VECTOR(uint64_t) starts; /* by id - 1 */
    uint32_t *of_file;       /* 0 where unknown */
};

static void runs_add(struct runs *runs, size_t file, const char *name, uint64_t start) {
    const uint32_t id = runs->of_file[file] = interner_add(&runs->names, name);
    if (id > runs->starts.count)
        VECTOR_PUSH(&runs->starts, start);
    runs->starts.items[id - 1] = MIN(runs->starts.items[id - 1], start);
}

static void runs_init(struct runs *runs, const struct input_list *list) {
    *runs = (struct runs){.of_file = allocate(list->files.count, sizeof *runs->of_file)};
    struct import_place *const places = import_places(list);
    struct um_log_head head;
    for (size_t i = 0; i < list->files.count; i++) {
        const struct input_file *const file = &list->files.items[i];
        if (read_head(file, &head)) {
            runs_add(runs, i, head.run, head.start_time);
        } else if (file->kind == INPUT_DATABASE) {
            const uint64_t begin = import_session_of(file->path).begin;
            runs_add(runs, i, places ? places[i].run : file_name_of(file->path),
                     begin ? begin : (uint64_t)file->changed * NS_PER_S);
        }
    }
    free(places);
}

static uint32_t find_run(const struct runs *runs, const struct input_options *options) {
    char *const name = copy_text(options->run, strnlen(options->run, UM_HEAD_TEXT_BYTES - 1));
    uint32_t found = interner_find(&runs->names, name);
    free(name);
    if (found || !(strcmp(options->run, "latest") == 0 ||
                   (options->takes_only_run && runs->starts.count == 1)))
        return found;
    for (uint32_t id = 1; id <= runs->starts.count; id++) {
        if (!found || runs->starts.items[id - 1] >= runs->starts.items[found - 1])
            found = id;
    }
    return found;
}

static void refuse_run(const struct runs *runs, const char *wanted, struct failure *failure) {
    struct buffer names = {0};
    for (uint32_t id = 1; id <= MIN(runs->starts.count, RUNS_LISTED); id++)
        buffer_printf(&names, "%s%s", id > 1 ? ", " : "",
                      (const char *)interner_key(&runs->names, id));
    failure_set(failure, "--run: there is no run named '%s'; the inputs hold %s%s", wanted,
                buffer_string(&names), runs->starts.count > RUNS_LISTED ? " and more" : "");
    buffer_finish(&names);
}

bool choose_run(struct input_list *list, const struct input_options *options,
                struct failure *failure) {
    struct runs runs;
    runs_init(&runs, list);
    const uint32_t chosen = find_run(&runs, options);
    const bool is_fine = chosen != 0 || runs.starts.count == 0;
    if (!is_fine)
        refuse_run(&runs, options->run, failure);
    for (size_t i = 0; i < list->files.count; i++) {
        if (runs.of_file[i] != 0 && runs.of_file[i] != chosen)
            drop(&list->files.items[i]);
    }
    close_gaps(list);
    interner_finish(&runs.names);
    free(runs.starts.items);
    free(runs.of_file);
    return is_fine;
}
