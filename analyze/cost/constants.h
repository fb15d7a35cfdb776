/* Every figure of the cost model that a run does not measure itself. docs/savings.md has the model.
 * "Chosen" marks one that no measurement is behind yet. */
#ifndef UM_COST_CONSTANTS_H
#define UM_COST_CONSTANTS_H

enum {
    /* A fault, where no line can be fitted to a run's own. Chosen; the simulator uses the same. */
    GPU_FAULT_NS = 50000,
    HOST_FAULT_NS = 20000,
    /* No fault takes longer to reach the driver. Chosen. */
    LATENCY_MAX_NS = 500000,

    /* Copies that lie closer than this serve the same fault. Chosen. */
    GPU_BURST_GAP_NS = 20000,
    HOST_BURST_GAP_NS = 5000,

    /* One call of cudaMemPrefetchAsync. Chosen. */
    PREFETCH_CALL_NS = 10000,
    /* Bytes a nanosecond. Over PCIe the driver's own work limits a prefetch, whatever the link:
     * this is the fastest in the PCIe traces of docs/savings.md. A run whose copies pass the second
     * figure, which is PCIe 5's, has a faster link. */
    PCIE_PREFETCH_RATE = 14,
    PCIE_RATE_MAX = 64,
    /* A prefetch that only creates pages leaves one part in this many of their faults' time.
       Chosen. */
    CREATING_SHARE = 3,

    /* A wait under one part in this many of a long kernel hides behind other warps' work. Chosen.
     */
    HIDDEN_SHARE = 20,
    LONG_KERNEL_NS = 10000000,
};

#endif
