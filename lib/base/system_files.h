/* Small text files under /proc and /sys. `root` is "" for the real ones. */
#ifndef UM_BASE_SYSTEM_FILES_H
#define UM_BASE_SYSTEM_FILES_H

#include <stdbool.h>
#include <stddef.h>

enum { UM_FILE_TEXT_MAX = 4096 };

/* A file's start, or one of its lines, without trailing white space. */
struct um_file_text {
    char text[UM_FILE_TEXT_MAX];
};

bool um_file_read(const char *root, const char *path, struct um_file_text *out);

/* The text after "KEY:" on the first line that starts with that key. */
bool um_file_field(const char *root, const char *path, const char *key, struct um_file_text *out);

long um_file_number(const char *root, const char *path, long fallback);

/* Visits each line until `visit` returns false. Returns false if the file cannot be opened. */
bool um_file_lines(const char *root, const char *path, bool (*visit)(char *line, void *context),
                   void *context);

/* Visits a folder's entries in order of name; `path` is the entry's, without the root. */
void um_folder_entries(const char *root, const char *folder,
                       void (*visit)(const char *path, const char *name, void *context),
                       void *context);

#endif
