/* Which process this is, and where its log goes. */
#ifndef UM_SESSION_IDENTITY_H
#define UM_SESSION_IDENTITY_H

#include "lib/config/job.h"

struct um_identity {
    struct um_job job;
    char *run, *folder; /* NULL if memory ran out */
    uint32_t launch;    /* as in the process record */
};

/* Settled at the first call: the host may later change its folder and variables. */
const struct um_identity *um_identity(void);

/* Logs the process record and its properties. Returns a file name's stem, for the caller to free.
 */
char *um_identity_log(void);

#endif
