#ifndef UM_COLLECT_KOKKOS_H
#define UM_COLLECT_KOKKOS_H

void um_kokkos_forget(void);

#endif
