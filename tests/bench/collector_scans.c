#include "tests/bench/collector_scans.h"

#include "tests/bench/collector_cupti.h"
#include "tests/sim/driver/cubin.h"

#include <stdlib.h>
#include <string.h>

enum { ARRAYS = 10000, WORDS = 64, VIEW_WORDS = 8, KERNELS = 32, NAME_BYTES = 600 };

static CUdeviceptr arrays[ARRAYS];
static uint64_t sparse[KERNELS][WORDS], full[KERNELS][WORDS];
static unsigned steps;

static CUdeviceptr any_array(void) {
    static uint64_t random = 1;
    random = random * 6364136223846793005 + 1442695040888963407;
    return arrays[(random >> 32) * ARRAYS >> 32] + 128;
}

/* The name is as long as one of Kokkos's, and the arrays have from 1 KiB to 32 MiB. */
void prepare_scans(void) {
    static char name[NAME_BYTES + 1];
    size_t bytes;
    char *const cubin =
        sim_cubin(memset(name, 'k', NAME_BYTES), (size_t[]){sizeof *full}, 1, &bytes);
    stand_in_load(name, cubin, bytes);
    free(cubin);
    CUdeviceptr address = 0x7e0000000000;
    for (size_t i = 0; i < ARRAYS; address += (size_t)1024 << i++ % 16) {
        arrays[i] = address;
        stand_in_call(CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged,
                      &(cuMemAllocManaged_params){&arrays[i], (size_t)1024 << i % 16, 1});
    }
    for (size_t kernel = 0; kernel < KERNELS; kernel++) {
        for (size_t i = 0; i < WORDS; i++) {
            full[kernel][i] = any_array();
            sparse[kernel][i] = i % VIEW_WORDS ? i : any_array();
        }
    }
}

static void launch(uint64_t *words) {
    stand_in_call(
        CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
        &(cuLaunchKernel_params){.f = (CUfunction)words, .kernelParams = (void *[]){words}});
}

void step_scan(void) {
    uint64_t *const words = sparse[steps++ % KERNELS];
    words[1] = steps;
    launch(words);
}

void step_scan_full(void) {
    launch(full[steps++ % KERNELS]);
}

void step_scan_new(void) {
    for (size_t i = 0; i < WORDS; i += VIEW_WORDS)
        sparse[0][i] = any_array();
    launch(sparse[0]);
}
