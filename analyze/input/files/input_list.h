/* The inputs that the command line stands for, and those among them that cannot be read. */
#ifndef UM_INPUT_FILES_INPUT_LIST_H
#define UM_INPUT_FILES_INPUT_LIST_H

#include "analyze/base/memory.h"
#include "analyze/input/files/input_kind.h"

#include <stdint.h>
#include <sys/types.h>

struct file_identity {
    dev_t device;
    ino_t inode;
};

static inline bool is_same_file(struct file_identity a, struct file_identity b) {
    return a.device == b.device && a.inode == b.inode;
}

struct input_file {
    char *path;
    char *name;           /* as the user knows it, which differs where `path` is a temporary copy */
    enum input_kind kind; /* a log, database or summary, once the list is whole */
    bool is_found; /* in a folder or archive; failing to read it is then a note, not an error */
    bool is_copy;
    uint64_t size;
    time_t changed;
    struct file_identity identity;
};

struct unread_input {
    char *name;
    char *why;
};

struct input_list {
    VECTOR(struct input_file) files; /* each once, by name */
    VECTOR(struct unread_input) unread;
    VECTOR(struct file_identity) archives; /* that some of the files came from */
    char *nsys;                            /* NULL where there is none */
};

struct input_options {
    const char *nsys;    /* NULL to look on PATH */
    const char *run;     /* a name, "latest", or NULL for all */
    bool takes_only_run; /* whatever its name, where there is just one */
};

void input_list_finish(struct input_list *list);

void input_list_add_unread(struct input_list *list, const char *name, const char *why);

bool input_list_has(const struct input_list *list, enum input_kind kind);

#endif
