#include "analyze/input/files/repeats.h"

#include "analyze/base/strings.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { CHUNK_SIZE = 16 << 10 };

static void add_process_key(struct buffer *key, const struct recording *recording) {
    buffer_printf(key, "%" PRIu64 " %u %u %s %s %s", recording->start, recording->pid,
                  recording->rank, recording->host, recording->run_name,
                  recording->is_import ? recording->command : "");
}

/* Each describer gives a key that is equal for copies or forms of one input, or no key. */
typedef void describer(const struct input_file *file, struct buffer *key);

static void describe_file(const struct input_file *file, struct buffer *key) {
    buffer_printf(key, "%ju %ju", (uintmax_t)file->identity.device,
                  (uintmax_t)file->identity.inode);
}

static void describe_process(const struct input_file *file, struct buffer *key) {
    if (file->kind == INPUT_LOG && file->recordings.count > 0)
        add_process_key(key, file->recordings.items);
}

static void describe_trace_name(const struct input_file *file, struct buffer *key) {
    if (is_trace_kind(file->kind))
        buffer_append(key, file->name, length_of_trace_stem(file->name));
}

/* Equal keys only suggest a copy; the bytes must then be compared. */
static void describe_trace_content(const struct input_file *file, struct buffer *key) {
    if (is_trace_kind(file->kind))
        buffer_printf(key, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %d", file->size,
                      file->session.begin, file->session.end, file->session.rank);
}

static bool have_same_bytes(const char *a, const char *b) {
    FILE *const files[] = {fopen(a, "rbe"), fopen(b, "rbe")};
    bool is_same = files[0] && files[1];
    char chunks[2][CHUNK_SIZE];
    for (size_t size = 1; is_same && size > 0;) {
        size = fread(chunks[0], 1, CHUNK_SIZE, files[0]);
        is_same = fread(chunks[1], 1, CHUNK_SIZE, files[1]) == size &&
                  memcmp(chunks[0], chunks[1], size) == 0;
    }
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (files[i])
            fclose(files[i]);
    }
    return is_same;
}

/* Orders two forms of one input, the better last. An export is preferred, as it saves running nsys,
 * unless the report is newer. */
static int compare_forms(const struct input_file *a, const struct input_file *b) {
    if (a->kind != b->kind)
        return a->changed != b->changed ? COMPARE(a->changed, b->changed)
                                        : COMPARE(b->kind, a->kind);
    int order = COMPARE(b->is_stand_in, a->is_stand_in);
    order = order ? order : COMPARE(a->has_end, b->has_end);
    order = order ? order : COMPARE(a->session.begin, b->session.begin);
    order = order || a->kind != INPUT_NSYS_REPORT ? order : COMPARE(a->changed, b->changed);
    order = order ? order : COMPARE(b->doubt != NULL, a->doubt != NULL);
    order = order ? order : COMPARE(a->size, b->size);
    return order ? order : COMPARE(b->is_copy, a->is_copy);
}

/* The file that is kept also counts as found wherever the dropped one was. */
static void replace(struct input_list *list, struct input_file *dropped, struct input_file *kept) {
    const uint32_t from = dropped->group, to = kept->group;
    for (size_t i = 0; from && to && from != to && i < list->files.count; i++) {
        if (list->files.items[i].group == from)
            list->files.items[i].group = to;
    }
    kept->group = from ? to : 0;
    if (kept->kind == INPUT_NSYS_REPORT && dropped->kind == INPUT_DATABASE && !kept->doubt) {
        struct buffer doubt = {0};
        buffer_printf(&doubt, "it is newer than %s, which is read only if you name it alone; ",
                      file_name_of(dropped->name));
        kept->doubt = buffer_release(&doubt);
    }
    input_drop(dropped);
}

static void keep_one_form(struct input_list *list, describer *describe) {
    struct interner seen = {0};
    VECTOR(struct input_file *) kept = {0};
    struct buffer key = {0};
    for (size_t i = 0; i < list->files.count; i++) {
        struct input_file *const file = &list->files.items[i];
        buffer_truncate(&key, 0);
        describe(file, &key);
        if (key.size == 0)
            continue;
        size_t index = interner_add(&seen, key.data) - 1;
        while (index < kept.count && describe == describe_trace_content &&
               !have_same_bytes(file->path, kept.items[index]->path)) {
            buffer_add(&key, "'");
            index = interner_add(&seen, key.data) - 1;
        }
        if (index >= kept.count) {
            VECTOR_PUSH(&kept, file);
        } else if (compare_forms(file, kept.items[index]) > 0) {
            replace(list, kept.items[index], file);
            kept.items[index] = file;
        } else {
            replace(list, file, kept.items[index]);
        }
    }
    buffer_finish(&key);
    free(kept.items);
    interner_finish(&seen);
    input_list_close_gaps(list);
}

static int compare_names(const void *a, const void *b, void *context) {
    (void)context;
    return strcmp(((const struct input_file *)a)->name, ((const struct input_file *)b)->name);
}

void drop_repeats(struct input_list *list) {
    VECTOR_SORT(&list->files, compare_names, NULL);
    keep_one_form(list, describe_file);
    keep_one_form(list, describe_process);
    keep_one_form(list, describe_trace_name);
    keep_one_form(list, describe_trace_content);
}

/* What a trace and the processes that were imported from it have in common. */
static void add_capture_key(struct buffer *key, const struct recording *recording) {
    buffer_printf(key, "%" PRIu64 " %s", recording->start, recording->command);
}

typedef void key_maker(struct buffer *key, const struct recording *recording);

/* How many of the file's processes are in the set. */
static size_t count_held(const struct interner *set, key_maker *add_key,
                         const struct input_file *file) {
    struct buffer key = {0};
    size_t count = 0;
    for (size_t i = 0; i < file->recordings.count; i++) {
        buffer_truncate(&key, 0);
        add_key(&key, &file->recordings.items[i]);
        count += interner_find(set, key.data) != 0;
    }
    buffer_finish(&key);
    return count;
}

static void hold(struct interner *set, key_maker *add_key, const struct input_file *file) {
    struct buffer key = {0};
    for (size_t i = 0; i < file->recordings.count; i++) {
        buffer_truncate(&key, 0);
        add_key(&key, &file->recordings.items[i]);
        interner_add(set, key.data);
    }
    buffer_finish(&key);
}

static bool holds_all(const struct interner *set, key_maker *add_key,
                      const struct input_file *file) {
    return file->recordings.count > 0 && count_held(set, add_key, file) == file->recordings.count;
}

static int compare_sizes(const void *left, const void *right, void *context) {
    const struct input_file *const a = left;
    const struct input_file *const b = right;
    const int order = COMPARE(b->recordings.count, a->recordings.count);
    return order ? order : compare_names(a, b, context);
}

/* Logs and traces tell more than a summary, so a summary is dropped if they hold all its processes.
 * Otherwise it stays, as it cannot be split, and the logs and traces that it covers are dropped. */
bool drop_contained(struct input_list *list, struct failure *failure) {
    struct interner traces = {0}, held = {0}, summarised = {0}, summarised_traces = {0};
    struct input_file *const files = list->files.items;
    const size_t count = list->files.count;
    VECTOR_SORT(&list->files, compare_sizes, NULL);
    for (size_t i = 0; i < count; i++) {
        if (files[i].kind == INPUT_DATABASE && files[i].session.begin != 0)
            hold(&traces, add_capture_key, &files[i]);
        else if (files[i].kind == INPUT_LOG && !files[i].is_stand_in)
            hold(&held, add_process_key, &files[i]);
    }
    bool is_fine = true;
    for (struct input_file *file = files; is_fine && file < files + count; file++) {
        if (file->kind != INPUT_SUMMARY)
            continue;
        if (holds_all(&held, add_process_key, file) || holds_all(&traces, add_capture_key, file)) {
            input_drop(file);
            continue;
        }
        is_fine =
            count_held(&summarised, add_process_key, file) == 0 ||
            FAIL(failure,
                 "%s: another summary holds some of its processes too, and a summary cannot be "
                 "split; leave one out, or give the logs",
                 file->name);
        hold(&held, add_process_key, file);
        hold(&summarised, add_process_key, file);
        hold(&summarised_traces, add_capture_key, file);
    }
    for (struct input_file *file = files; file < files + count; file++) {
        if (file->kind == INPUT_LOG ? holds_all(&summarised, add_process_key, file) ||
                                          holds_all(&traces, add_capture_key, file)
                                    : file->kind == INPUT_DATABASE && file->session.begin != 0 &&
                                          holds_all(&summarised_traces, add_capture_key, file))
            input_drop(file);
    }
    interner_finish(&traces);
    interner_finish(&held);
    interner_finish(&summarised);
    interner_finish(&summarised_traces);
    input_list_close_gaps(list);
    VECTOR_SORT(&list->files, compare_names, NULL);
    return is_fine;
}
