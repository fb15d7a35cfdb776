#include "analyze/findings/source.h"

#include "analyze/base/clean_text.h"
#include "analyze/base/strings.h"
#include "analyze/model/language.h"
#include "analyze/model/site.h"
#include "analyze/symbols/variable.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { FILE_BYTES_MAX = 16 << 20, QUOTE_BYTES_MAX = 200, NS_PER_S = 1000000000 };

static void source_line_destroy(void *pointer) {
    struct source_line *const line = pointer;
    free(line->text);
    free(line->variable);
    free(line);
}

void sources_finish(struct sources *sources) {
    map_finish_with(&sources->lines, source_line_destroy);
}

/* Compilers record no checksum that we can read, so a file counts if it is not newer than `built`.
 */
static FILE *open_unchanged(const char *path, uint64_t built) {
    struct stat status;
    if (*path != '/' || !is_source_file(path) || stat(path, &status) != 0 ||
        !S_ISREG(status.st_mode) || status.st_size > FILE_BYTES_MAX ||
        (uint64_t)status.st_mtim.tv_sec * NS_PER_S + (uint64_t)status.st_mtim.tv_nsec > built)
        return NULL;
    return fopen(path, "re");
}

/* A script has no binary: it was read when its process started. */
static FILE *open_source(const struct sources *sources, const struct frame *frame) {
    const struct profile *const profile = sources->profile;
    if (frame->module == 0)
        return open_unchanged(profile_string(profile, frame->file), sources->run->start_time);
    uint32_t found = 0;
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_SOURCES); id++) {
        const struct source_file *const key = profile_key(profile, TABLE_SOURCES, id);
        if (key->file != frame->file || key->module != frame->module)
            continue;
        if (found != 0)
            return NULL; /* two folders have a file of that name */
        found = id;
    }
    if (found == 0)
        return NULL;
    uint64_t built;
    profile_values(profile, TABLE_SOURCES, found, &built);
    return open_unchanged(
        profile_string(
            profile,
            ((const struct source_file *)profile_key(profile, TABLE_SOURCES, found))->path),
        built);
}

static char *read_line(FILE *file, uint32_t number) {
    char *line = NULL;
    size_t capacity = 0;
    ssize_t length = 0;
    for (uint32_t i = 0; i < number && length >= 0; i++)
        length = getline(&line, &capacity, file);
    while (length > 0 && isspace((unsigned char)line[length - 1]))
        length--;
    const size_t indent = length > 0 ? strspn(line, " \t") : 0;
    struct buffer text = {0};
    if (length > (ssize_t)indent && (size_t)length - indent <= QUOTE_BYTES_MAX)
        buffer_add_utf8(&text, line + indent, (size_t)length - indent);
    free(line);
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
    FILE *const file = frame && frame->line && frame->file ? open_source(sources, frame) : NULL;
    if (file) {
        line->text = read_line(file, frame->line);
        line->variable = line->text ? allocated_variable(line->text, &line->is_view) : NULL;
        fclose(file);
    }
    return line;
}
