/* Works, waits for the file in argument 2, then ends as argument 1 says, with no exit handlers. */
#include "tests/hosts/host.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

int main(int count, char **arguments) {
    REQUIRE(count == 3);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
#ifdef WITH_MPI
    MPI_Init(NULL, NULL);
#endif
    host_work("work");
    host_wait_for(arguments[2]);
#ifdef WITH_MPI
    if (strcmp(arguments[1], "unfinalized") == 0)
        _exit(0);
    MPI_Abort(MPI_COMM_WORLD, 5);
#endif
    if (strcmp(arguments[1], "abort") == 0)
        abort();
    if (strcmp(arguments[1], "kill") == 0)
        raise(SIGKILL);
    _exit(5);
}
