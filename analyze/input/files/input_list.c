#include "analyze/input/files/input_list.h"

#include "analyze/input/import/import.h"
#include "lib/format/log_head.h"
#include "lib/format/values.h"

#include <stdlib.h>

static void free_unread(struct unread_input *items, size_t count) {
    for (size_t i = 0; i < count; i++) {
        free(items[i].name);
        free(items[i].why);
    }
    free(items);
}

void input_list_finish(struct input_list *list) {
    for (size_t i = 0; i < list->files.count; i++)
        input_drop(&list->files.items[i]);
    free(list->files.items);
    free_unread(list->unread.items, list->unread.count);
    free_unread(list->skipped.items, list->skipped.count);
    free(list->archives.items);
    buffer_finish(&list->other_runs);
    interner_finish(&list->texts);
    *list = (struct input_list){0};
}

bool input_list_has(const struct input_list *list, enum input_kind kind) {
    for (size_t i = 0; i < list->files.count; i++) {
        if (list->files.items[i].kind == kind)
            return true;
    }
    return false;
}

void input_list_add_unread(struct input_list *list, const char *name, const char *why,
                           enum input_kind kind) {
    const struct unread_input input = {copy_string(name), copy_string(why), kind};
    if (kind == INPUT_PACKED)
        VECTOR_PUSH(&list->skipped, input);
    else
        VECTOR_PUSH(&list->unread, input);
}

void input_drop(struct input_file *file) {
    free(file->path);
    free(file->name);
    free(file->doubt);
    free(file->recordings.items);
    *file = (struct input_file){.kind = INPUT_FOREIGN};
}

void input_list_close_gaps(struct input_list *list) {
    size_t kept = 0;
    for (size_t i = 0; i < list->files.count; i++) {
        if (list->files.items[i].path)
            list->files.items[kept++] = list->files.items[i];
    }
    list->files.count = kept;
}

static const char *keep_text(struct input_list *list, const char *text) {
    return interner_key(&list->texts, interner_add(&list->texts, text));
}

void input_add_recording(struct input_list *list, struct input_file *file,
                         struct recording recording) {
    recording.run_name = keep_text(list, recording.run_name);
    recording.host = keep_text(list, recording.host);
    recording.command = keep_text(list, recording.command);
    VECTOR_PUSH(&file->recordings, recording);
}

static void describe_log(struct input_list *list, struct input_file *file) {
    struct um_log_head head;
    if (!um_log_head_read(file->path, &head))
        return;
    file->is_stand_in = head.is_stand_in;
    file->has_end = head.has_end;
    input_add_recording(list, file,
                        (struct recording){head.run, head.host, head.command,
                                           .start = head.start_time, .pid = head.pid,
                                           .rank = (uint32_t)MAX(head.rank, 0), .ranks = head.ranks,
                                           .launch = head.launch,
                                           .is_import = head.origin != UM_ORIGIN_COLLECTOR});
}

void input_describe(struct input_list *list, struct input_file *file,
                    const struct input_options *options) {
    if (file->is_described || file->kind == INPUT_NSYS_REPORT)
        return;
    file->is_described = true;
    if (file->kind == INPUT_LOG)
        describe_log(list, file);
    else if (file->kind == INPUT_DATABASE)
        file->session = import_session_of(file->path);
    else if (options->describe_summary)
        options->describe_summary(list, file);
}
