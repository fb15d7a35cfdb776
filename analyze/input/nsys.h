/* The parts of the Nsight Systems reader. */
#ifndef UM_INPUT_NSYS_H
#define UM_INPUT_NSYS_H

#include "analyze/input/importer.h"
#include "analyze/input/nsys_capture.h"
#include "analyze/input/table_scan.h"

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
struct import_process *nsys_known_process(const struct importer *importer, uint64_t global_id);

/* nsys uses string id 0, so ids are stored plus one and 0 means NULL. */
static inline uint64_t optional_id(const struct scanned_row *row, unsigned column) {
    return is_null(row, column) ? 0 : row->value[column] + 1;
}

/* A frame with nsys's string ids; returns its id in the log. */
struct nsys_frame {
    uint64_t process;
    uint64_t caller;
    uint64_t function;
    uint64_t module;
    uint64_t file;
    uint64_t line;
    uint64_t is_exact;
    uint64_t inference;
    uint64_t call; /* keeps frames apart that are otherwise equal */
};
struct nsys_frames {
    struct interner known;
    VECTOR(uint32_t) ids;
};
uint32_t nsys_frame_id(struct importer *importer, struct import_process *process,
                       struct nsys_frames *frames, struct nsys_frame frame, uint64_t pc);

struct nsys_constructs;

/* API calls with their call chains, NVTX events, thread names and ranks. */
void nsys_import_host(struct importer *importer, struct nsys_frames *frames,
                      const struct nsys_constructs *constructs);

void nsys_import_devices(struct importer *importer);

/* Also sets the clock. */
struct import_session nsys_session(const struct nsys_capture *capture, struct database *database,
                                   struct import_clock *clock);

/* Decides what counts as measured, and adds the notes. It comes after all events and devices. */
void nsys_settle_coverage(struct importer *importer, const struct nsys_capture *capture);

#endif
