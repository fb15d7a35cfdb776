/* Under --report, rank 0's um-record outlives its program and waits for the other ranks. If that
 * program skipped MPI_Finalize, they may be waiting for it, and the launcher stops them only once
 * um-record has gone. So um-record must know. */
#ifndef UM_SESSION_MPI_STATE_H
#define UM_SESSION_MPI_STATE_H

/* Creates the file that um-record named in UMPROF_UNFINALIZED, if MPI was initialized but not
 * finalized. */
void um_tell_of_unfinalized_mpi(void);

#endif
