#include "analyze/names/log_strings.h"

#include "analyze/base/clean_text.h"

#include <stdlib.h>
#include <string.h>

enum { RUN_STRINGS = 64, RUN_BYTES = 8 << 10 };

static void close_run(struct log_strings *strings) {
    if (strings->open_run.size > 0)
        shelf_put(&strings->shelf, strings->open_run.data, strings->open_run.size);
    buffer_truncate(&strings->open_run, 0);
}

void log_strings_define(struct log_strings *strings, const struct um_string *record) {
    const size_t count = strings->runs.count;
    const struct string_run last = count ? strings->runs.items[count - 1] : (struct string_run){0};
    if (record->id == 0)
        return;
    if (record->id != last.first + last.count || last.count == RUN_STRINGS ||
        strings->open_run.size >= RUN_BYTES) {
        close_run(strings);
        VECTOR_PUSH(&strings->runs, (struct string_run){record->id, 0, count});
    }
    strings->runs.items[strings->runs.count - 1].count++;
    buffer_add_utf8(&strings->open_run, record->text.data, record->text.length);
    buffer_append(&strings->open_run, "", 1);
}

static int compare_runs(const void *left, const void *right, void *context) {
    (void)context;
    const struct string_run *const a = left;
    const struct string_run *const b = right;
    return a->first != b->first ? COMPARE(a->first, b->first) : COMPARE(a->chunk, b->chunk);
}

void log_strings_seal(struct log_strings *strings) {
    close_run(strings);
    VECTOR_SORT(&strings->runs, compare_runs, NULL);
}

static const struct string_run *run_of(const struct log_strings *strings, uint32_t id) {
    size_t after = 0;
    for (size_t end = strings->runs.count; after < end;) {
        const size_t middle = after + (end - after) / 2;
        if (strings->runs.items[middle].first <= id)
            after = middle + 1;
        else
            end = middle;
    }
    const struct string_run *const run = after ? &strings->runs.items[after - 1] : NULL;
    return run && id - run->first < run->count ? run : NULL;
}

const char *log_strings_text(struct log_strings *strings, uint32_t log_id) {
    const struct string_run *const run = run_of(strings, log_id);
    if (!run)
        return NULL;
    struct loaded_run *const loaded = &strings->loaded[run->chunk % LOADED_RUNS];
    if (loaded->run != run) {
        loaded->run = run;
        loaded->bytes = shelf_get(&strings->shelf, run->chunk, &loaded->room);
    }
    const char *text = loaded->bytes;
    for (uint32_t id = run->first; id < log_id; id++)
        text += strlen(text) + 1;
    return *text ? text : NULL;
}

uint32_t log_strings_profile_id(struct log_strings *strings, uint32_t log_id) {
    uint32_t id = (uint32_t)map_get(&strings->ids, log_id).number;
    if (id == 0 && log_id != 0) {
        id = profile_add_string(strings->profile, log_strings_text(strings, log_id));
        map_put_number(&strings->ids, log_id, id);
    }
    return id;
}

void log_strings_finish(struct log_strings *strings) {
    for (size_t i = 0; i < LOADED_RUNS; i++)
        free(strings->loaded[i].room);
    shelf_finish(&strings->shelf);
    free(strings->runs.items);
    buffer_finish(&strings->open_run);
    map_finish(&strings->ids);
}
