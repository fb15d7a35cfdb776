/* What Kokkos tells its tool. */
#ifndef UM_KOKKOS_KOKKOS_H
#define UM_KOKKOS_KOKKOS_H

#include "lib/sources/source.h"

extern const struct um_source um_kokkos_source;

/* Takes the arguments of kokkosp_init_library. */
void um_kokkos_attach(int order, uint64_t version, uint32_t count, void *devices);

#endif
