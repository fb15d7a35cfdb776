#include "analyze/input/files/gather.h"

#include "analyze/input/files/input_choice.h"
#include "analyze/input/files/input_search.h"
#include "analyze/input/files/nsys_export.h"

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

bool gather_inputs(struct input_list *list, char *const *paths, size_t count,
                   const struct input_options *options, struct failure *failure) {
    *list = (struct input_list){0};
    const bool is_fine = gather(list, paths, count, options, failure);
    if (!is_fine)
        input_list_finish(list);
    return is_fine;
}
