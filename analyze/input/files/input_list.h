/* The inputs that the command line stands for, and those among them that cannot be read. */
#ifndef UM_INPUT_FILES_INPUT_LIST_H
#define UM_INPUT_FILES_INPUT_LIST_H

#include "analyze/base/interner.h"
#include "analyze/input/files/input_kind.h"
#include "analyze/input/files/runs.h"
#include "analyze/input/import/options.h"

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
    uint32_t group; /* equal for files found under one path; 0 if named directly */
    char *doubt;    /* why some of it will not be read, or NULL */

    /* Set by input_describe. */
    bool is_described, is_stand_in, has_end;
    struct import_session session;       /* of a database */
    VECTOR(struct recording) recordings; /* none where it is damaged */
};

struct unread_input {
    char *name;
    char *why;
    enum input_kind kind; /* what it may hold; INPUT_PACKED if unknown */
};

struct input_list {
    VECTOR(struct input_file) files; /* each once, by name */
    VECTOR(struct unread_input) unread;
    VECTOR(struct unread_input) skipped;   /* archives that could not be searched */
    VECTOR(struct file_identity) archives; /* that some of the files came from */
    struct buffer other_runs;              /* sentences on the runs that were left out */
    struct interner texts;                 /* of the recordings */
};

struct input_options {
    const char *nsys;    /* NULL to look on PATH */
    const char *run;     /* a name, "latest" or "all"; NULL for the latest of each folder */
    bool takes_only_run; /* take the only run even if its name differs */
    /* Adds a summary's processes with input_add_recording. May be NULL. */
    void (*describe_summary)(struct input_list *list, struct input_file *file);
};

void input_list_finish(struct input_list *list);

void input_list_add_unread(struct input_list *list, const char *name, const char *why,
                           enum input_kind kind);

bool input_list_has(const struct input_list *list, enum input_kind kind);

/* Leaves a gap, whose path is NULL, until input_list_close_gaps. */
void input_drop(struct input_file *file);
void input_list_close_gaps(struct input_list *list);

/* Copies the recording's strings. */
void input_add_recording(struct input_list *list, struct input_file *file,
                         struct recording recording);

/* Reads which processes a file holds, but none of their events. The end time of a log stays 0. */
void input_describe(struct input_list *list, struct input_file *file,
                    const struct input_options *options);

#endif
