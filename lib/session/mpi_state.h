/* Under --report, rank 0's um-record outlives its program and waits for the other ranks. If that
 * program skipped MPI_Finalize, they may be waiting for it, and the launcher stops them only once
 * um-record has gone. So um-record must know. */
#ifndef UM_SESSION_MPI_STATE_H
#define UM_SESSION_MPI_STATE_H

/* If um-record has named a file for it, makes that file where MPI is still running. */
void um_tell_of_unfinalized_mpi(void);

#endif
