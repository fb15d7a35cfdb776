/* What an Nsight Systems export says about how it was recorded and exported. */
#ifndef UM_INPUT_IMPORT_NSYS_CAPTURE_H
#define UM_INPUT_IMPORT_NSYS_CAPTURE_H

#include "analyze/input/sqlite/database.h"

enum nsys_option { OPTION_ALLOCATIONS, OPTION_CPU_FAULTS, OPTION_GPU_FAULTS, OPTION_NVTX, OPTIONS };

/* Where an option is stated several times, the highest of these values counts. */
enum nsys_switch { SWITCH_UNKNOWN, SWITCH_OFF, SWITCH_ON };

struct nsys_capture {
    enum nsys_switch switches[OPTIONS];
    const char *blind_platform; /* the platform's name, if it may make no Unified Memory records */
    bool lacks_fault_support;
    unsigned long driver_cuda; /* as 12020, or 0 */
    struct buffer host;
    struct buffer command; /* used to keep its arguments out of notes */
    size_t program_bytes;
    int32_t rank; /* from the launcher's variables, or -1 */
    uint32_t ranks;

    bool states_export;   /* if false, any table may have been left out */
    struct buffer tables; /* the patterns of --tables */
    bool is_cut_in_time;  /* by --times */
    bool is_normalized;
    int64_t shift;
    int64_t began; /* nanoseconds since 1970, or 0 */
};

void nsys_capture_init(struct nsys_capture *capture, struct database *database);
void nsys_capture_finish(struct nsys_capture *capture);

/* nsys leaves out a table that has no rows, and one that --tables does not match. */
enum nsys_table { NSYS_EXPORTED, NSYS_LEFT_OUT, NSYS_EMPTY_OR_LEFT_OUT };
enum nsys_table nsys_table_state(const struct nsys_capture *capture, struct database *database,
                                 const char *table);

#endif
