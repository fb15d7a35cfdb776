#ifndef UM_KOKKOS_KOKKOS_H
#define UM_KOKKOS_KOKKOS_H

void um_kokkos_forget(void);

#endif
