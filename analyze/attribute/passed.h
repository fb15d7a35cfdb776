/* Which arrays each kernel was passed. */
#ifndef UM_ATTRIBUTE_PASSED_H
#define UM_ATTRIBUTE_PASSED_H

#include "analyze/owners/allocation_map.h"

/* Zeroed apart from passed_init. */
struct passed {
    struct map sets;    /* by thread and slot */
    struct deque scans; /* the most recent, until their kernels have begun */
    struct map by_kernel;
    VECTOR(struct instance *) found;
};

/* Unless the outcome is UM_SCANNED, the kernel may have been passed anything, and the count is 0.
 */
struct passed_arrays {
    enum um_scan_outcome outcome;
    struct instance *const *instances;
    size_t count;
};

void passed_init(struct passed *passed);
void passed_finish(struct passed *passed);

/* Takes passed and scan events while they are still ahead, as the GPU's clock can run behind. */
void passed_announce(struct passed *passed, const struct um_event *event);

/* For a kernel that begins now. Gives each live instance once: the piece that it was passed, or the
 * allocation where the pointer lay in no piece, or in one that has ended since. The answer lasts
 * until the next call, or the next change of the map. */
struct passed_arrays passed_to(struct passed *passed, const struct allocation_map *allocations,
                               const struct um_operation *kernel);

#endif
