/* What it costs a kernel to use host memory in place. */
#ifndef UM_COST_LINK_H
#define UM_COST_LINK_H

#include "analyze/cost/constants.h"
#include "analyze/model/profile.h"

static inline uint64_t time_at_rate(uint64_t bytes, uint64_t megabytes_a_second) {
    return MIN(bytes, UINT64_MAX / 1000) * 1000 / megabytes_a_second;
}

/* One pass over these bytes, as it usually goes. */
static inline uint64_t usual_crossing_ns(uint64_t bytes, enum memory_kind kind, bool is_coherent) {
    return time_at_rate(bytes, !is_coherent          ? PCIE_IN_PLACE_RATE
                               : kind == KIND_SYSTEM ? COHERENT_MALLOC_RATE
                                                     : COHERENT_IN_PLACE_RATE);
}

/* No kernel goes through them in less. */
static inline uint64_t fastest_crossing_ns(uint64_t bytes, bool is_coherent) {
    return time_at_rate(bytes, is_coherent ? COHERENT_RATE_MAX : PCIE_RATE_MAX);
}

#endif
