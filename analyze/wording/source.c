/* A log can come from anyone, and can name any file. So a file is quoted only if the log has its
 * hash, which shows that the recorder had these contents, or if it lies in a folder that the reader
 * named. */
#include "analyze/wording/source.h"

#include "analyze/base/clean_text.h"
#include "analyze/base/strings.h"
#include "analyze/model/language.h"
#include "analyze/model/site.h"
#include "analyze/symbols/source_text.h"
#include "analyze/symbols/variable.h"

#include <ctype.h>
#include <stdlib.h>

enum { QUOTE_BYTES_MAX = 200 };

struct recorded_file {
    const char *path;
    const char *sha256; /* NULL where the input has none */
};

static void source_line_destroy(void *pointer) {
    struct source_line *const line = pointer;
    free(line->text);
    free(line->variable);
    free(line);
}

void sources_finish(struct sources *sources) {
    map_finish_with(&sources->lines, source_line_destroy);
}

/* Fails where the frame's name stands for several files, or several versions of one. */
static bool find_recorded(const struct profile *profile, const struct frame *frame,
                          struct recorded_file *file) {
    *file = (struct recorded_file){.path = profile_string(profile, frame->file)};
    size_t count = 0;
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_SOURCES); id++) {
        const struct source_file *const key = profile_key(profile, TABLE_SOURCES, id);
        if (key->file != frame->file || key->module != source_owner(frame))
            continue;
        *file = (struct recorded_file){profile_string(profile, key->path),
                                       profile_string(profile, key->sha256)};
        count++;
    }
    return count <= 1;
}

/* Lines of a file that is known to have changed would be wrong, whoever allows them. */
static bool read_unless_changed(struct source_text *text, const char *path, const char *sha256) {
    if (!is_source_file(path) || !source_text_read(text, path))
        return false;
    if (!sha256 || strcmp(text->sha256, sha256) == 0)
        return true;
    buffer_finish(&text->contents);
    return false;
}

/* The tree may have moved, so the path's outer folders are dropped one by one. */
static bool read_in_folder(struct source_text *text, const char *folder,
                           struct recorded_file file) {
    char *const real_folder = realpath(folder, NULL);
    if (!real_folder)
        return false;
    struct buffer path = {0};
    buffer_printf(&path, "%s%s", real_folder, has_suffix(real_folder, "/") ? "" : "/");
    const size_t folder_length = path.size;
    bool is_read = false;
    for (const char *rest = file.path; rest && !is_read; rest = strchr(rest, '/')) {
        rest += strspn(rest, "/");
        buffer_truncate(&path, folder_length);
        buffer_add(&path, rest);
        char *const real = realpath(path.data, NULL);
        is_read = real && strncmp(real, path.data, folder_length) == 0 &&
                  read_unless_changed(text, real, file.sha256);
        free(real);
    }
    buffer_finish(&path);
    free(real_folder);
    return is_read;
}

static bool read_source(struct source_text *text, const struct profile *profile,
                        const struct frame *frame) {
    struct recorded_file file;
    if (!find_recorded(profile, frame, &file))
        return false;
    if (file.sha256 && read_unless_changed(text, file.path, file.sha256))
        return true;
    for (const char *const *folder = profile->source_folders; folder && *folder; folder++) {
        if (read_in_folder(text, *folder, file))
            return true;
    }
    return false;
}

static char *copy_line(const struct buffer *contents, uint32_t number) {
    const char *start = buffer_string(contents);
    const char *const file_end = start + contents->size;
    const char *end = start;
    for (uint32_t i = 0; i < number; i++) {
        if (end == file_end)
            return NULL;
        start = end;
        const char *const newline = memchr(start, '\n', (size_t)(file_end - start));
        end = newline ? newline + 1 : file_end;
    }
    start += strspn(start, " \t");
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    struct buffer text = {0};
    if (end > start && end - start <= QUOTE_BYTES_MAX)
        buffer_add_utf8(&text, start, (size_t)(end - start));
    return text.data;
}

const struct source_line *source_of(struct sources *sources, uint32_t allocation) {
    static const struct source_line none;
    const struct allocation *const key =
        profile_key(sources->profile, TABLE_ALLOCATIONS, allocation);
    if (!key || !key->stack)
        return &none;
    const uint32_t location = key->caller ? key->caller : key->site;
    struct source_line *line = map_get(&sources->lines, location).pointer;
    if (line)
        return line;
    line = allocate(1, sizeof *line);
    map_put_pointer(&sources->lines, location, line);
    const struct frame *const frame =
        stack_frame(sources->profile, stack_from_location(sources->profile, key->stack, location));
    struct source_text source;
    if (frame && frame->line && frame->file && read_source(&source, sources->profile, frame)) {
        line->text = copy_line(&source.contents, frame->line);
        line->variable = line->text ? allocated_variable(line->text, &line->is_view) : NULL;
        buffer_finish(&source.contents);
    }
    return line;
}
