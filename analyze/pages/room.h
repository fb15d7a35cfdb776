/* What a whole run's evictions mean for its remedies. */
#ifndef UM_PAGES_ROOM_H
#define UM_PAGES_ROOM_H

#include "analyze/model/profile.h"

/* What can be done about a run's evictions. Sizes are 0 where unknown. */
struct room {
    struct room_values peaks;
    uint64_t gpu_bytes;
    uint32_t device_site; /* the stack of peaks.device_site_bytes */
    uint64_t kept_bytes;  /* to leave on the host, of all arrays */
    uint64_t device_bytes_to_free;
    bool is_cheap_to_keep; /* reading that much over the link beats moving everything */
    bool is_streamed; /* kernels do little but go through the data once, so that beats tiles too */
    bool is_device_memory_to_blame, would_freeing_help;
    bool knows_passes;     /* the kept bytes are of the arrays that kernels are passed least */
    bool has_unseen_reuse; /* some kernels ran without faults */
    bool is_excess_used_in_place;
};

/* The evicted traffic of a run, for one of its processes on average. */
struct refetching {
    uint64_t bytes;
    uint64_t kernels, faulting_kernels;
    uint64_t in_place_bytes;      /* evicted, and then passed to kernels there */
    uint64_t kept_crossing_bytes; /* the kept bytes, for each launch that is passed them; or 0 */
    bool is_used_in_parts;        /* so that is too much */
    bool is_contended;
    uint64_t kept_used_bytes; /* as kept_crossing_bytes, where launches use only what they fetch */
    uint64_t moving_ns,
        kernel_ns; /* in evicting and refetching; in the kernels that use what is kept */
};

/* The excess and a margin. */
uint64_t room_bytes_to_keep(const struct room *room);

/* Sets all but the first four members. */
void room_weigh(struct room *room, const struct refetching *refetching);

/* FIT_TOO_LARGE, where that holds of an array that has not moved. */
pattern room_fit(const struct room *room, uint64_t bytes);

/* Whether the GPU could keep an array that the program now frees in each step. */
enum spare_room {
    ROOM_FOR_EACH,   /* such array, all at once */
    ROOM_FOR_A_POOL, /* in which they take turns */
    ROOM_DOUBTFUL,
    ROOM_LACKING,
};
enum spare_room room_for_temporary(const struct room *room, uint64_t bytes);

/* Whether a prefetch to the GPU would evict data that is still needed, even in tiles. */
bool would_prefetch_harm(const struct room *room, pattern fit, bool is_coherent);

#endif
