/* The variables through which CUDA, NVTX and Kokkos load us, and which child processes inherit. */
#ifndef UM_CONFIG_ENVIRONMENT_H
#define UM_CONFIG_ENVIRONMENT_H

#include <stdbool.h>

#define UM_CUDA_VARIABLE "CUDA_INJECTION64_PATH"
#define UM_NVTX_VARIABLE "NVTX_INJECTION64_PATH"
#define UM_NEW_KOKKOS_VARIABLE "KOKKOS_TOOLS_LIBS"
#define UM_OLD_KOKKOS_VARIABLE "KOKKOS_PROFILE_LIBRARY"
#define UM_RUN_VARIABLE "UMPROF_RUN"
#define UM_LAUNCH_VARIABLE "UMPROF_LAUNCH"
#define UM_UNFINALIZED_VARIABLE "UMPROF_UNFINALIZED" /* see lib/session/mpi_state.h */
#define UM_KOKKOS_TOOL_VARIABLE "UMPROF_KOKKOS_TOOL" /* the user's own, to which we forward */

#define UM_OTHER_TOOL_TEXT                                                                      \
    "Another tool, such as Nsight Systems, has set " UM_CUDA_VARIABLE " to %s, and the driver " \
    "loads only one. Run without that tool, or unset the variable."

/* Before 3.7, Kokkos reads only KOKKOS_PROFILE_LIBRARY; from then on that name draws a warning. */
enum um_kokkos_age {
    UM_KOKKOS_UNKNOWN,
    UM_KOKKOS_OLD,
    UM_KOKKOS_NEW,
};

/* Settles the run's name, and makes its paths absolute. */
void um_environment_name_run(void);

/* Makes the run's name final, so that ranks launched from this process keep it too. */
void um_environment_fix_run_name(void);

/* Points CUDA and NVTX at `library`, unless another tool has their variables. */
void um_environment_inject(const char *library);

/* Points Kokkos at `library`, and remembers the user's own tool so that we can forward to it.
 * `arguments` is the program's argv. */
void um_environment_inject_kokkos(const char *library, enum um_kokkos_age age,
                                  char *const *arguments);

/* The variable's value if it names something other than the collector, or NULL. */
const char *um_environment_other_tool(const char *variable);

#endif
