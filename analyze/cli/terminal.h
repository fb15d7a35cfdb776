/* What um-report does differently on a terminal. */
#ifndef UM_CLI_TERMINAL_H
#define UM_CLI_TERMINAL_H

#include "analyze/output/report/report.h"

struct presentation presentation_for(FILE *out, size_t top);

/* A bar on stderr, drawn only on a terminal and only from a second after progress_begin.
 * Any thread may update it. progress_end clears it until the next update. */
void progress_begin(void);
void progress_update(double share_done);
void progress_end(void);

/* One line on stderr, with control characters escaped. */
void complain(const char *text);

#endif
