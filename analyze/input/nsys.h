/* The parts of the Nsight Systems reader. */
#ifndef UM_INPUT_NSYS_H
#define UM_INPUT_NSYS_H

#include "analyze/input/importer.h"

/* A global id holds the machine, a 24-bit pid and a 24-bit thread id. */
enum { NSYS_ID_BITS = 24, NSYS_ID_MASK = (1 << NSYS_ID_BITS) - 1 };

static inline struct import_process *nsys_process(struct importer *importer, uint64_t global_id) {
    const uint64_t key = global_id >> NSYS_ID_BITS;
    return importer_process(importer, key, (uint32_t)key & NSYS_ID_MASK);
}

/* NULL for a process that has shown no CUDA activity. */
struct import_process *nsys_known_process(const struct importer *importer, uint64_t global_id);

/* A frame with nsys's string ids; returns its id in the log. */
struct nsys_frame {
    uint64_t process;
    uint64_t caller;
    uint64_t function;
    uint64_t module;
    uint64_t file;
    uint64_t line;
    uint64_t is_exact;
};
struct nsys_frames {
    struct interner known;
    VECTOR(uint32_t) ids;
};
uint32_t nsys_frame_id(struct importer *importer, struct import_process *process,
                       struct nsys_frames *frames, struct nsys_frame frame, uint64_t pc);

/* API calls with their call chains, NVTX events, thread names and ranks. */
void nsys_import_host(struct importer *importer, struct nsys_frames *frames);

#endif
