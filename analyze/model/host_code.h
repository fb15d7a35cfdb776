/* What kind of code a CPU fault's stack shows. */
#ifndef UM_MODEL_HOST_CODE_H
#define UM_MODEL_HOST_CODE_H

#include "analyze/model/profile.h"

enum host_code {
    HOST_OTHER,
    HOST_MPI,
    HOST_VIEW_HEADER, /* Kokkos writes or reads the label and size before a View's data */
    /* Only libc's instruction is known, and no caller of the user's. */
    HOST_BARE_COPY,
    HOST_BARE_STRING,
};

enum host_code host_code_of(const struct profile *profile, uint32_t stack);

/* HOST_IS_MPI, HOST_MAY_BE_MPI or neither. */
pattern pattern_of_host_code(enum host_code code, bool uses_mpi);

/* Whether a kernel of this name is a View's constructor, which fills it with zeros. */
bool is_view_constructor(const char *kernel);

#endif
