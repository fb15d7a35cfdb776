/* The source line that a thread was at, from Nsight Systems' OpenACC tables. */
#ifndef UM_INPUT_IMPORT_NSYS_OPENACC_H
#define UM_INPUT_IMPORT_NSYS_OPENACC_H

#include "analyze/input/import/nsys_frames.h"

/* An event of the OpenACC runtime, or the program's own code inside a data construct. */
struct construct {
    uint64_t thread; /* a global id */
    int64_t start, end;
    uint64_t function, file; /* as in struct nsys_frame */
    uint32_t line;
    uint32_t outer; /* the index + 1 of the one around it */
    uint8_t kind;   /* CUPTI's */
    bool is_data_region;
};

/* Empty where the trace has no such tables. */
struct nsys_constructs {
    VECTOR(struct construct) all; /* by thread, then outer before inner */
};

void nsys_constructs_init(struct nsys_constructs *constructs, struct database *database);
void nsys_constructs_finish(struct nsys_constructs *constructs);

/* The innermost one, or NULL. */
const struct construct *nsys_construct_at(const struct nsys_constructs *constructs, uint64_t thread,
                                          int64_t time);

/* A frame for it with no caller. */
struct nsys_frame nsys_construct_frame(const struct construct *construct);

/* Whether a symbol of a call chain is the function that holds the construct. */
bool nsys_construct_is_in(const struct importer *importer, const struct construct *construct,
                          const char *symbol);

#endif
