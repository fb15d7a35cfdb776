/* Everything that the choice of remedies depends on. */
#ifndef UM_ADVICE_SITUATION_H
#define UM_ADVICE_SITUATION_H

#include "analyze/pages/room.h"

/* T(NAME, id). The ids are public. The most specific come first, which decides between equal
 * savings. */
/* clang-format off */
#define TROUBLES(T) \
    T(SHARED_GPU, "shared-gpu") \
    T(FALSE_SHARING, "false-sharing") \
    T(HOST_ONLY, "host-only") \
    T(HARMFUL_ADVICE, "harmful-advice") \
    T(THRASHING, "thrashing") \
    T(WASTED_PREFETCH, "wasted-prefetch") \
    T(EVICTION, "oversubscription") \
    T(GPU_BOUNCE, "gpu-bounce") \
    T(PING_PONG, "ping-pong") \
    T(CHURN, "allocation-churn") \
    T(OVERWRITTEN_FILL, "overwritten-fill") \
    T(IDLE_PREFETCH, "idle-prefetch") \
    T(PAGEABLE_COPY, "pageable-copy") \
    T(FIRST_TOUCH, "gpu-first-touch") \
    T(DEMAND, "demand-migration") \
    T(REMOTE, "remote-resident")
/* clang-format on */

#define DECLARE_TROUBLE(NAME, id) TROUBLE_##NAME,
enum trouble { TROUBLES(DECLARE_TROUBLE) TROUBLE_COUNT };

static inline bool is_cold(enum trouble trouble) {
    return trouble == TROUBLE_FIRST_TOUCH || trouble == TROUBLE_DEMAND;
}

static inline bool is_bouncing(enum trouble trouble) {
    return trouble == TROUBLE_THRASHING || trouble == TROUBLE_PING_PONG;
}

enum answer { ANSWER_NO, ANSWER_MAYBE, ANSWER_YES };

/* What the situations of one run have in common. */
struct platform {
    uint32_t cuda_major; /* 0 if it is not known whether CUDA is older than 13 */
    bool is_coherent;
    bool has_gpu_node; /* so malloc memory can live on the GPU */
    enum answer host_maps_gpu;
    bool hides_advice;        /* the input does not show which advice is given */
    bool hides_first_touches; /* the input has no GPU faults */
    bool has_gpu_for_each_rank;
    bool refuses_hints;          /* concurrentManagedAccess is 0 */
    bool has_managed_cuda_space; /* Kokkos is built for unified memory */
    struct room room;
};

struct situation {
    enum trouble trouble;
    pattern pattern;
    const struct platform *platform;
    /* The bytes of the pages with the trouble, and of those that the host reads back. 0 means
     * all. */
    uint64_t part_bytes, host_part_bytes;
    uint64_t kept_bytes; /* its share of room.kept_bytes */
    enum spare_room spare_room;
    bool host_gains_more;
    bool does_prefetch_pay; /* a prefetch costs less than using the array in place */
    bool is_mixed_row;      /* a GPU uses some instance of the row */
    bool is_view;           /* it is a Kokkos View */
    bool is_extent_unknown; /* records were lost, and those that are left show only a part */
};

#endif
