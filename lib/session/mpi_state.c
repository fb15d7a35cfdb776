#include "lib/session/mpi_state.h"

#include "lib/config/environment.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* MPI_Initialized and MPI_Finalized, which may be called at any time, from any thread. */
typedef int mpi_query(int *answer);

static mpi_query *ask_initialized, *ask_finalized;
static pid_t watched; /* a forked child is no rank */
static char path[PATH_MAX];

/* Found now, as dlsym is not safe wherever a program can exit. */
__attribute__((constructor)) static void find_mpi(void) {
    const char *const file = getenv(UM_UNFINALIZED_VARIABLE);
    if (!file)
        return;
    snprintf(path, sizeof path, "%s", file);
    ask_initialized = dlsym(RTLD_DEFAULT, "PMPI_Initialized");
    ask_finalized = dlsym(RTLD_DEFAULT, "PMPI_Finalized");
    dlerror();
    watched = ask_initialized && ask_finalized ? getpid() : 0;
}

void um_tell_of_unfinalized_mpi(void) {
    if (watched == 0 || watched != getpid())
        return;
    int is_initialized = 0, is_finalized = 0;
    ask_initialized(&is_initialized);
    ask_finalized(&is_finalized);
    if (is_initialized && !is_finalized)
        mknod(path, S_IFREG | 0666, 0);
}
