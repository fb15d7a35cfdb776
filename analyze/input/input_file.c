#include "analyze/input/input_file.h"

#include "analyze/input/input_choice.h"
#include "analyze/input/input_search.h"
#include "analyze/input/nsys_export.h"

#include <stdlib.h>

static bool gather(struct input_list *list, char *const *paths, size_t count,
                   const struct input_options *options, struct failure *failure) {
    for (size_t i = 0; i < count; i++) {
        const size_t first = list->files.count;
        if (!search_path(list, paths[i], failure))
            return false;
        const bool found_any = list->files.count > first;
        choose_kind(list, first);
        if (found_any && list->files.count == first)
            return FAIL(failure, "%s: its SQLite databases are not from Nsight Systems or nvprof",
                        paths[i]);
    }
    if (input_list_has(list, INPUT_NSYS_REPORT))
        list->nsys = options->nsys ? copy_string(options->nsys) : nsys_find();
    drop_repeats(list);
    return export_reports(list, failure) && (!options->run || choose_run(list, options, failure));
}

bool input_list_init(struct input_list *list, char *const *paths, size_t count,
                     const struct input_options *options, struct failure *failure) {
    *list = (struct input_list){0};
    const bool is_fine = gather(list, paths, count, options, failure);
    if (!is_fine)
        input_list_finish(list);
    return is_fine;
}

void input_list_finish(struct input_list *list) {
    for (size_t i = 0; i < list->files.count; i++) {
        free(list->files.items[i].path);
        free(list->files.items[i].name);
    }
    for (size_t i = 0; i < list->unread.count; i++) {
        free(list->unread.items[i].name);
        free(list->unread.items[i].why);
    }
    free(list->files.items);
    free(list->unread.items);
    free(list->archives.items);
    free(list->nsys);
    *list = (struct input_list){0};
}

bool input_list_has(const struct input_list *list, enum input_kind kind) {
    for (size_t i = 0; i < list->files.count; i++) {
        if (list->files.items[i].kind == kind)
            return true;
    }
    return false;
}
