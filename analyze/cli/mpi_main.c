/* um-report-mpi: ranks share the inputs and reduce their profiles, as summaries, to rank 0. */
#include "analyze/base/scratch.h"
#include "analyze/cli/commands.h"
#include "analyze/cli/terminal.h"
#include "analyze/model/summary.h"

#include <errno.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CHUNK_SIZE = 1 << 20 };

struct outcome {
    size_t failed_input;
    struct failure failure;
};

static void give_up(const char *text) {
    complain(text);
    MPI_Abort(MPI_COMM_WORLD, EXIT_BAD_INPUT);
    exit(EXIT_BAD_INPUT);
}

static FILE *open_scratch(void) {
    FILE *const scratch = fdopen(scratch_open_in_memory(), "w+");
    if (!scratch)
        give_up(strerror(errno));
    return scratch;
}

/* The bytes go in chunks; an empty one ends them. */
static void send_profile(const struct profile *profile, int receiver, char *chunk) {
    FILE *const scratch = open_scratch();
    summary_write(scratch, profile);
    rewind(scratch);
    for (size_t size = 1; size > 0;) {
        size = fread(chunk, 1, CHUNK_SIZE, scratch);
        MPI_Send(chunk, (int)size, MPI_BYTE, receiver, 0, MPI_COMM_WORLD);
    }
    fclose(scratch);
}

static void receive_profile(struct profile *profile, int sender, char *chunk) {
    FILE *const scratch = open_scratch();
    for (int size = 1; size > 0;) {
        MPI_Status status;
        MPI_Recv(chunk, CHUNK_SIZE, MPI_BYTE, sender, 0, MPI_COMM_WORLD, &status);
        MPI_Get_count(&status, MPI_BYTE, &size);
        fwrite(chunk, 1, (size_t)size, scratch);
    }
    fflush(scratch);
    struct failure failure;
    if (!summary_read(profile, fileno(scratch), &failure))
        give_up(failure.text);
    fclose(scratch);
}

static void reduce(const struct team *team, struct profile *profile, size_t *failed_input,
                   struct failure *failure) {
    char *const chunk = allocate(CHUNK_SIZE, 1);
    struct outcome ours = {*failed_input, *failure};
    for (size_t step = 1; step < team->size; step *= 2) {
        if (team->rank & step) {
            MPI_Send(&ours, sizeof ours, MPI_BYTE, (int)(team->rank - step), 0, MPI_COMM_WORLD);
            send_profile(profile, (int)(team->rank - step), chunk);
            break;
        }
        if (team->rank + step < team->size) {
            struct outcome theirs;
            MPI_Recv(&theirs, sizeof theirs, MPI_BYTE, (int)(team->rank + step), 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
            ours = theirs.failed_input < ours.failed_input ? theirs : ours;
            receive_profile(profile, (int)(team->rank + step), chunk);
        }
    }
    *failed_input = ours.failed_input;
    *failure = ours.failure;
    free(chunk);
}

static bool agree(bool is_fine) {
    int mine = is_fine;
    int all;
    MPI_Allreduce(&mine, &all, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    return all;
}

int main(int count, char **arguments) {
    int rank;
    int size;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const int status =
        um_report(count, arguments, &(struct team){(size_t)rank, (size_t)size, reduce, agree});
    fflush(stdout);
    MPI_Finalize();
    return rank == 0 ? status : 0;
}
