/* Every figure of the cost model that a run does not measure itself, with its source. The programs
 * are those of docs/dev/savings.md. tests/bench/pairs.py holds what each of them measured, and
 * checks the figures that are derived from that. */
#ifndef UM_COST_CONSTANTS_H
#define UM_COST_CONSTANTS_H

enum {
    /* A fault, where no line can be fitted to a run's own: the geometric mean of the programs. */
    GPU_FAULT_NS = 49000,
    HOST_FAULT_NS = 111000,
    /* Twice the slowest, which is the host's in v100-select. A longer pause is something else. */
    LATENCY_MAX_NS = 1660000,

    /* Copies that lie closer than this serve the same fault. They are just below the shortest
     * pauses between faults, which are rtx3070-increment's: 25 us on the GPU, 17 us on the host. */
    GPU_BURST_GAP_NS = 20000,
    HOST_BURST_GAP_NS = 5000,

    /* One call of cudaMemPrefetchAsync that moves a page: the fastest mean of the three particle
     * swarm runs on a V100 that are published in github.com/ADichoso/CSC612M_MP2. */
    PREFETCH_CALL_NS = 127000,
    /* Megabytes a second. Over PCIe the driver's own work limits a prefetch, whatever the link, and
     * a100-add's is the fastest. A run whose copies pass PCIe 5's rate has a faster link. */
    PCIE_PREFETCH_RATE = 15800,
    PCIE_RATE_MAX = 64000,
    /* Of the stall of a GPU's first touches, the part that v100-mc's prefetches did not save. */
    CREATING_PERCENT = 30,

    /* Megabytes a second that a kernel gets from host memory in place. The first two are a
     * stencil's on a GH200, for pinned and for malloc memory, in github.com/ntua-el20062/synergy.
     * The third is a kernel's that reads over PCIe 3. The last is the coherent link's peak in one
     * direction. */
    COHERENT_IN_PLACE_RATE = 282000,
    COHERENT_MALLOC_RATE = 68000,
    PCIE_IN_PLACE_RATE = 11900,
    COHERENT_RATE_MAX = 450000,
    /* The part of that stencil's time on pinned memory that it did not need on the GPU's. */
    IN_PLACE_LOSS_PERCENT = 91,
    /* The host, or a 400 Gb/s network card, goes through an array no faster than this. */
    HOST_RATE = 50000,
    /* The part of a copy between pageable and managed memory that pinned memory would save. Users
     * report that such a copy takes twice as long. No trace holds one. */
    PAGEABLE_LOSS_PERCENT = 50,
    /* A recorded launch on an H200; see docs/accuracy.md. */
    LAUNCH_CALL_NS = 8000,

    /* A range reaches this far on each side of a fitted wait: the programs' worst miss, and a
     * twentieth more. It reaches twice as far from a guess, and half as far from a measurement. */
    RANGE_PERCENT = 190,

    /* A wait under one part in this many of a long kernel hides behind other blocks' work. In
     * v100-mc, prefetching waits of 1% to 3% gained nothing. No trace shows where that ends, so the
     * high end of a range still holds them. */
    HIDDEN_SHARE = 20,
    LONG_KERNEL_NS = 10000000,
};

#endif
