/* What an archive holds. */
#ifndef UM_INPUT_FILES_MEMBERS_H
#define UM_INPUT_FILES_MEMBERS_H

#include "analyze/base/memory.h"
#include "analyze/input/files/input_kind.h"

struct member {
    char *name; /* inside the archive; NULL for the one file of a plain compressed file */
    char *path; /* its unpacked copy; NULL if it is no input */
    char *why;  /* why it is no input; NULL for a folder or hidden file */
    char *link; /* its target, from the archive's top unless it begins with a slash */
};

struct members {
    VECTOR(struct member) all;
    char *folder;             /* that holds the copies */
    enum input_kind cut_kind; /* of the member at which unpacking failed */
};

/* A name without "." and ".." parts or doubled slashes. The caller frees it. */
char *plain_member_name(const char *name);

/* Leaves what a search of the unpacked folder would see: no folders, nothing in a hidden folder,
 * and no link to another member. */
void members_keep_visible(struct members *members);

void members_finish(struct members *members);

#endif
