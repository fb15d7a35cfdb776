/* cudaDeviceReset frees memory without any call to say so. */
#include "tests/hosts/host.h"
#include "tests/sim/sim.h"

int main(void) {
    for (int round = 0; round < 2; round++) {
        char *const data = host_allocate();
        data[0] = 1;
        cudaSimTouch(data, HOST_BYTES, 0);
        cudaDeviceSynchronize();
        REQUIRE(cudaDeviceReset() == cudaSuccess);
    }
    host_work("after");
    host_print_state();
}
