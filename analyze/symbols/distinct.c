/* Each name is first shortened on its own. Different names that then look alike are shortened
 * again, to show the part in which they differ. Any that still look alike are numbered. */
#include "analyze/symbols/shorten.h"

#include "analyze/base/clean_text.h"
#include "analyze/base/memory.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static int compare_shown(const void *left, const void *right, void *context) {
    (void)context;
    const struct fitted_name *const a = *(struct fitted_name *const *)left;
    const struct fitted_name *const b = *(struct fitted_name *const *)right;
    const int order = strcmp(a->shown, b->shown);
    return order ? order : strcmp(a->name, b->name);
}

static size_t common_length(const char *a, const char *b) {
    size_t length = 0;
    while (a[length] && a[length] == b[length])
        length++;
    return length;
}

static void show(struct fitted_name *name, struct buffer *shown) {
    free(name->shown);
    name->shown = buffer_release(shown);
}

/* Shows the whole name if it fits, which gives overloads their parameters back. Otherwise shows the
 * start of the short name, and then the name from the word in which it first differs. */
static void show_difference(struct fitted_name *name, size_t common) {
    struct buffer rest = {0};
    buffer_add_printable(&rest, name->name);
    if (text_width(buffer_string(&rest)) <= name->width) {
        show(name, &rest);
        return;
    }
    size_t start = common;
    while (start > 0 &&
           (((unsigned char)name->name[start] & 0xc0) == 0x80 ||
            (common - start < name->width / 4 &&
             (isalnum((unsigned char)name->name[start - 1]) || name->name[start - 1] == '_'))))
        start--;
    buffer_truncate(&rest, 0);
    buffer_add_printable(&rest, name->name + start);
    const char *const gap = strstr(name->shown, "…");
    const size_t head = text_prefix(name->shown, name->width / 2);
    struct buffer shown = {0};
    buffer_append(&shown, name->shown, gap ? MIN(head, (size_t)(gap - name->shown)) : head);
    buffer_add(&shown, "…");
    const size_t room = name->width - MIN(name->width, text_width(shown.data));
    const bool fits = text_width(buffer_string(&rest)) <= room;
    buffer_append(&shown, buffer_string(&rest),
                  text_prefix(buffer_string(&rest), fits ? room : room - (room > 0)));
    buffer_add(&shown, fits || room == 0 ? "" : "…");
    show(name, &shown);
    buffer_finish(&rest);
}

static void add_number(struct fitted_name *name, size_t number) {
    struct buffer suffix = {0};
    struct buffer shown = {0};
    buffer_printf(&suffix, "~%zu", number);
    buffer_append(&shown, name->shown,
                  text_prefix(name->shown, name->width - MIN(name->width, suffix.size)));
    buffer_add(&shown, suffix.data);
    show(name, &shown);
    buffer_finish(&suffix);
}

/* `run` holds names that look alike when shortened, sorted by their whole names. Equal names stay
 * equal. */
static void separate(struct fitted_name **run, size_t count, bool by_number) {
    for (size_t first = 0, end, number = 1; first < count; first = end, number++) {
        for (end = first + 1; end < count && strcmp(run[end]->name, run[first]->name) == 0;)
            end++;
        const size_t common =
            MAX(first > 0 ? common_length(run[first]->name, run[first - 1]->name) : 0,
                end < count ? common_length(run[first]->name, run[end]->name) : 0);
        for (size_t i = first; i < end && end - first < count; i++) {
            if (by_number)
                add_number(run[i], number);
            else
                show_difference(run[i], common);
        }
    }
}

void shorten_distinctly(struct fitted_name *names, size_t count) {
    VECTOR(struct fitted_name *) order = {0};
    for (size_t i = 0; i < count; i++) {
        struct buffer shown = {0};
        buffer_add_short(&shown, names[i].name, names[i].width);
        names[i].shown = buffer_release(&shown);
        VECTOR_PUSH(&order, &names[i]);
    }
    for (int round = 0; round < 2; round++) {
        VECTOR_SORT(&order, compare_shown, NULL);
        for (size_t first = 0, end; first < order.count; first = end) {
            for (end = first + 1; end < order.count &&
                                  strcmp(order.items[end]->shown, order.items[first]->shown) == 0;)
                end++;
            separate(order.items + first, end - first, round > 0);
        }
    }
    free(order.items);
}
