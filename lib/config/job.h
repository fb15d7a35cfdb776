/* What the launcher's variables say about this process and its job. */
#ifndef UM_CONFIG_JOB_H
#define UM_CONFIG_JOB_H

#include <stdint.h>

struct um_job {
    int32_t rank;   /* -1 where no launcher names one */
    uint32_t ranks; /* 0 where it is not known */
};

struct um_job um_job_read(void);

/* A name that all ranks of this job arrive at, and no other run does. It is safe in a file name.
 * For the caller to free. */
char *um_job_make_run_name(void);

/* The same name, but NULL unless this is one of several ranks and their launcher identifies the
 * job. */
char *um_job_launchers_name(void);

#endif
