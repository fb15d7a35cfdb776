/* The variables by which launchers number a job's ranks. The collector reads them from its own
 * environment, and an import from the one that its trace recorded. */
#ifndef UM_FORMAT_LAUNCHERS_H
#define UM_FORMAT_LAUNCHERS_H

#include <stdbool.h>

struct um_launcher {
    const char *rank, *size;
    const char *identity[5]; /* equal in all ranks, and new for each run */
    bool is_slurm;           /* whose batch scripts have a rank too, but are no task of a step */
};

/* An MPI launcher inside a Slurm allocation inherits Slurm's variables, so those come last. */
static const struct um_launcher um_launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
     .identity = {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid",
                  "OMPI_MCA_orte_precondition_transports"}},
    {"PMI_RANK", "PMI_SIZE",
     .identity = {"I_MPI_HYDRA_UUID", "PMI_JOBID", "PMI_KVSNAME", "PALS_APID"}},
    {"PALS_RANKID", "PALS_NRANKS", .identity = {"PALS_APID"}},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", .identity = {"FLUX_JOB_ID", "FLUX_KVS_NAMESPACE"}},
    {"PMIX_RANK", "PMIX_SIZE", .identity = {"PMIX_NAMESPACE"}},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", .is_slurm = true},
};
enum { UM_LAUNCHER_COUNT = sizeof um_launchers / sizeof *um_launchers };

#endif
