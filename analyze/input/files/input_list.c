#include "analyze/input/files/input_list.h"

#include <stdlib.h>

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

void input_list_add_unread(struct input_list *list, const char *name, const char *why) {
    VECTOR_PUSH(&list->unread, (struct unread_input){copy_string(name), copy_string(why)});
}
