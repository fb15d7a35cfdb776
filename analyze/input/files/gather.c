#include "analyze/input/files/gather.h"

#include "analyze/input/files/input_choice.h"
#include "analyze/input/files/input_search.h"
#include "analyze/input/files/repeats.h"
#include "analyze/input/files/run_choice.h"

static void describe_all(struct input_list *list, const struct input_options *options) {
    for (size_t i = 0; i < list->files.count; i++)
        input_describe(list, &list->files.items[i], options);
}

static bool choose(struct input_list *list, const struct input_options *options,
                   struct failure *failure) {
    if (list->files.count == 1 && !options->run)
        return export_reports(list, options, failure);
    describe_all(list, options);
    drop_repeats(list);
    if (!export_reports(list, options, failure))
        return false;
    describe_all(list, options);
    return choose_run(list, options, failure) && drop_contained(list, failure);
}

static bool gather(struct input_list *list, char *const *paths, size_t count,
                   const struct input_options *options, struct failure *failure) {
    for (size_t i = 0; i < count; i++) {
        const size_t first = list->files.count, first_unread = list->unread.count;
        if (!search_path(list, paths[i], failure))
            return false;
        for (size_t k = first; k < list->files.count; k++)
            list->files.items[k].group = list->files.items[k].is_found ? (uint32_t)i + 1 : 0;
        choose_kind(list, first, first_unread, options);
    }
    if (!choose(list, options, failure))
        return false;
    for (size_t i = 0; i < list->files.count; i++) {
        const struct input_file *const file = &list->files.items[i];
        if (file->doubt)
            input_list_add_unread(list, file->name, file->doubt, file->kind);
    }
    return true;
}

bool gather_inputs(struct input_list *list, char *const *paths, size_t count,
                   const struct input_options *options, struct failure *failure) {
    *list = (struct input_list){0};
    const bool is_fine = gather(list, paths, count, options, failure);
    if (!is_fine)
        input_list_finish(list);
    return is_fine;
}
