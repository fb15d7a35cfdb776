/* The life of one process's recording. Nothing starts until CUDA, NVTX or Kokkos calls us. */
#ifndef UM_SESSION_SESSION_H
#define UM_SESSION_SESSION_H

#include <stdbool.h>

enum um_client { UM_CLIENT_CUDA, UM_CLIENT_ANNOTATIONS };

/* Starts the recording if it has not started, and says whether it is on. Keeps errno. */
bool um_session_start(enum um_client client);

#endif
