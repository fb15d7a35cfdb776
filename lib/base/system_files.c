#include "lib/base/system_files.h"

#include <ctype.h>
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool join(char *out, const char *first, const char *separator, const char *second) {
    const int length = snprintf(out, PATH_MAX, "%s%s%s", first, separator, second);
    return length >= 0 && length < PATH_MAX;
}

static FILE *open_under(const char *root, const char *path) {
    char full[PATH_MAX];
    return join(full, root, "", path) ? fopen(full, "re") : NULL;
}

static void trim(char *text, size_t length) {
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    text[length] = '\0';
}

bool um_file_read(const char *root, const char *path, struct um_file_text *out) {
    FILE *file = open_under(root, path);
    if (!file)
        return false;
    const size_t length = fread(out->text, 1, sizeof out->text - 1, file);
    fclose(file);
    trim(out->text, length);
    return length > 0;
}

bool um_file_lines(const char *root, const char *path, bool (*visit)(char *line, void *context),
                   void *context) {
    FILE *file = open_under(root, path);
    if (!file)
        return false;
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, file)) >= 0;) {
        trim(line, (size_t)length);
        if (!visit(line, context))
            break;
    }
    free(line);
    fclose(file);
    return true;
}

struct field_search {
    const char *key;
    struct um_file_text *out;
    bool is_found;
};

static bool match_field(char *line, void *context) {
    struct field_search *search = context;
    const size_t length = strlen(search->key);
    if (strncmp(line, search->key, length) != 0 || line[length] != ':')
        return true;
    const char *value = line + length + 1;
    snprintf(search->out->text, sizeof search->out->text, "%s", value + strspn(value, " \t"));
    search->is_found = true;
    return false;
}

bool um_file_field(const char *root, const char *path, const char *key, struct um_file_text *out) {
    struct field_search search = {.key = key, .out = out};
    um_file_lines(root, path, match_field, &search);
    return search.is_found;
}

long um_file_number(const char *root, const char *path, long fallback) {
    struct um_file_text file;
    if (!um_file_read(root, path, &file))
        return fallback;
    char *end;
    const long number = strtol(file.text, &end, 10);
    return end == file.text ? fallback : number;
}

void um_folder_entries(const char *root, const char *folder,
                       void (*visit)(const char *path, const char *name, void *context),
                       void *context) {
    char path[PATH_MAX];
    struct dirent **entries;
    const int count = join(path, root, "", folder) ? scandir(path, &entries, NULL, alphasort) : -1;
    if (count < 0)
        return;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (name[0] != '.' && join(path, folder, "/", name))
            visit(path, name, context);
        free(entries[i]);
    }
    free(entries);
}
