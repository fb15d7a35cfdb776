/* The tables and ids of an Nsight Systems export. */
#ifndef UM_INPUT_IMPORT_NSYS_SCHEMA_H
#define UM_INPUT_IMPORT_NSYS_SCHEMA_H

#include "analyze/input/import/importer.h"
#include "analyze/input/sqlite/table_scan.h"

#define NSYS_ALLOCATIONS "CUDA_GPU_MEMORY_USAGE_EVENTS"
#define NSYS_CALLS "CUPTI_ACTIVITY_KIND_RUNTIME"
#define NSYS_COPIES "CUPTI_ACTIVITY_KIND_MEMCPY"
#define NSYS_CPU_FAULTS "CUDA_UM_CPU_PAGE_FAULT_EVENTS"
#define NSYS_DIAGNOSTICS "DIAGNOSTIC_EVENT"
#define NSYS_GPU_FAULTS "CUDA_UM_GPU_PAGE_FAULT_EVENTS"
#define NSYS_GRAPHS "CUPTI_ACTIVITY_KIND_GRAPH_TRACE"
#define NSYS_KERNELS "CUPTI_ACTIVITY_KIND_KERNEL"
#define NSYS_MEMSETS "CUPTI_ACTIVITY_KIND_MEMSET"
#define NSYS_NVTX "NVTX_EVENTS"
#define NSYS_RANKS "MPI_RANKS"
#define NSYS_STRINGS "StringIds"

enum { NSYS_MEMORY_DEVICE = 2, NSYS_MEMORY_ARRAY, NSYS_MEMORY_MANAGED, NSYS_MEMORY_STATIC = 6 };

/* A global id holds the machine, a 24-bit pid and a 24-bit thread id. */
enum { NSYS_ID_BITS = 24, NSYS_ID_MASK = (1 << NSYS_ID_BITS) - 1 };

static inline struct import_process *nsys_process(struct importer *importer, uint64_t global_id) {
    const uint64_t key = global_id >> NSYS_ID_BITS;
    return importer_process(importer, key, (uint32_t)key & NSYS_ID_MASK);
}

/* NULL for a process that has shown no CUDA activity. */
static inline struct import_process *nsys_known_process(const struct importer *importer,
                                                        uint64_t global_id) {
    for (size_t i = 0; i < importer->processes.count; i++) {
        if (importer->processes.items[i]->key == global_id >> NSYS_ID_BITS)
            return importer->processes.items[i];
    }
    return NULL;
}

/* nsys uses string id 0, so ids are stored plus one and 0 means NULL. */
static inline uint64_t optional_id(const struct scanned_row *row, unsigned column) {
    return is_null(row, column) ? 0 : row->value[column] + 1;
}

#endif
