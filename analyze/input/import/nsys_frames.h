/* Gives each distinct frame of an Nsight Systems export one record in its process's log. */
#ifndef UM_INPUT_IMPORT_NSYS_FRAMES_H
#define UM_INPUT_IMPORT_NSYS_FRAMES_H

#include "analyze/input/import/nsys_schema.h"

/* Its strings are nsys's, as optional_id gives them. */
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

/* The frame's id in the log. */
uint32_t nsys_frame_id(struct importer *importer, struct import_process *process,
                       struct nsys_frames *frames, struct nsys_frame frame, uint64_t pc);

#endif
