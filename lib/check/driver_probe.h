/* Probes that load the CUDA driver. Each is meant for um_child_run. */
#ifndef UM_CHECK_DRIVER_PROBE_H
#define UM_CHECK_DRIVER_PROBE_H

#include <stdbool.h>

/* The traffic: one allocation is prefetched there and back, and the other moves by faults. */
enum { UM_PREFETCHED_BYTES = 4 << 20, UM_FAULTED_BYTES = 2 << 20 };

struct um_driver_probe {
    const char *library, *folder; /* the collector, and where it is to write */
    const char *cupti;            /* NULL for the one that the user would get */
    bool is_late;                 /* adds --late-counters */
    char failure[512];            /* the call that failed, or why the driver did not load */
    int result;                   /* that call's CUresult, or 0 */
    int cuda_version, gpu_count;
    char gpu_name[128];
    int has_managed_memory, has_paging, reaches_system_memory, uses_host_tables;
};

void um_probe_driver(void *probe);
void um_probe_traffic(void *probe);

#endif
