/* Finds the files that the command line names, and tells what each is by its content. */
#ifndef UM_INPUT_INPUT_FILE_H
#define UM_INPUT_INPUT_FILE_H

#include "analyze/base/failure.h"
#include "analyze/base/memory.h"

#include <stdint.h>
#include <sys/types.h>

#define SUMMARY_MAGIC "\x89UMSUM\r\n"

enum input_kind { INPUT_LOG, INPUT_DATABASE, INPUT_SUMMARY };

struct input_file {
    char *path;
    enum input_kind kind;
    bool is_from_folder; /* then a log that cannot be read is a note, not an error */
    uint64_t size;
    dev_t device;
    ino_t inode;
};

struct input_list {
    VECTOR(struct input_file) files; /* each once, by path */
};

/* A folder stands for the logs in it and in its subfolders. */
bool input_list_init(struct input_list *list, char *const *paths, size_t count,
                     struct failure *failure);
void input_list_finish(struct input_list *list);

bool input_list_has(const struct input_list *list, enum input_kind kind);

#endif
