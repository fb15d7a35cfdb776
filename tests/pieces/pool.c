/* Names the middle of a pool, and moves all of it twice: the second time after the name has ended.
 * It is built as C and as C++, and pool.f90 and pool.py do the same. */
#include "lib/include/umprof.h"
#include "tests/sim/sim.h"

#include <string.h>

enum { MIB = 1 << 20 };

static void move_all(char *pool) {
    memset(pool, 1, 6 * (size_t)MIB);
    cudaSimTouch(pool, 6 * (size_t)MIB, NULL);
    cudaDeviceSynchronize();
}

int main(void) {
    char *pool = NULL;
    if (cudaMallocManaged((void **)&pool, 6 * (size_t)MIB, cudaMemAttachGlobal) != cudaSuccess)
        return 1;
    umprof_name_range(pool + 2 * (size_t)MIB, 2 * (size_t)MIB, "middle");
    move_all(pool);
    umprof_end_range(pool + 2 * (size_t)MIB);
    move_all(pool);
    return 0;
}
