/* The -wal and -journal files of a database, where it or they are compressed. */
#ifndef UM_INPUT_FILES_JOURNALS_H
#define UM_INPUT_FILES_JOURNALS_H

#include "analyze/input/files/input_list.h"

/* Unpacks a compressed journal next to a temporary copy of the database, where SQLite looks for
 * it, or else sets the database's doubt. `origin` is where the database lies among the user's
 * files, and may be compressed. */
void fetch_journals(struct input_file *database, const char *origin);

#endif
