/* All that the choice of remedies rests on. The findings fill it in; it holds no ids. */
#ifndef UM_ADVICE_SITUATION_H
#define UM_ADVICE_SITUATION_H

#include "analyze/model/language.h"
#include "analyze/model/portion.h"

enum problem {
    PROBLEM_SHARED_GPU,
    PROBLEM_FALSE_SHARING,
    PROBLEM_HOST_ONLY,
    PROBLEM_HARMFUL_ADVICE,
    PROBLEM_THRASHING,
    PROBLEM_BOUNCING,
    PROBLEM_WASTED_PREFETCH,
    PROBLEM_EVICTION,
    PROBLEM_GPU_BOUNCE,
    PROBLEM_CHURN,
    PROBLEM_COLD,      /* pages move, or are made, once, by fault */
    PROBLEM_MISPLACED, /* they were put on the GPU empty, and the host overwrites them */
    PROBLEM_REMOTE,
};

enum answer { ANSWER_NO, ANSWER_MAYBE, ANSWER_YES };

/* How the data of the kernels that use an array fits the GPU; the worst for a prefetch comes first.
 */
enum fit {
    FIT_CONTENDED, /* so nearly that most stays there, and a prefetch would evict that */
    FIT_TOO_LARGE,
    FIT_DOUBTFUL,
    FIT_WELL,
};

/* The calls that a program can already be making. */
enum hint_call {
    CALL_PREFETCH_TO_GPU = 1 << 0,
    CALL_PREFETCH_TO_HOST = 1 << 1,
    CALL_READ_MOSTLY = 1 << 2,
    CALL_PREFER_GPU = 1 << 3,
    CALL_PREFER_HOST = 1 << 4,
    CALL_ACCESSED_BY_GPU = 1 << 5,
    CALL_ACCESSED_BY_HOST = 1 << 6,
};

struct platform {
    uint32_t cuda_major; /* 0 where it could be either side of 13 */
    bool is_coherent;
    enum answer host_maps_gpu;
    bool hides_advice; /* the input does not show which advice is given */
    bool has_gpu_for_each_rank;
};

/* The GPU's room, where something was evicted. Sizes are 0 where unknown. */
struct capacity {
    bool has_evictions;
    uint64_t gpu_bytes;
    uint64_t room_bytes;   /* for managed memory */
    uint64_t excess_bytes; /* of the data that comes back */
    uint64_t kept_bytes;   /* to leave on the host, of all arrays: the excess and a margin */
    bool has_unseen_reuse; /* some kernels ran without faults */
    bool is_cheap_to_keep; /* reading that much over the link beats moving everything */
    uint64_t device_bytes, device_site_bytes; /* cudaMalloc memory, and its largest site's */
};

/* Phrases such as " in main (app.c:9)"; may be empty, never NULL. */
struct places {
    const char *prefetch_to_gpu, *prefetch_to_host, *advice, *device_site;
    const char *pool; /* the name of the pool that these many pieces lie in */
};

struct situation {
    enum problem problem;
    struct platform platform;
    struct capacity capacity;
    struct places places;

    enum memory_kind kind;
    enum language language;
    const char *variable; /* that code uses for it */
    bool is_view;         /* of Kokkos */
    bool is_pooled;       /* from a CUDA memory pool */
    bool has_offsets;     /* those of `part` are right for a pointer to any instance */
    uint64_t size_bytes;
    uint64_t pieces;          /* of one pool, where the row is several; else 0 */
    struct portion part;      /* that the problem is about */
    struct portion host_part; /* that the host reads back, of a cold one */
    uint64_t kept_bytes;      /* its share of capacity.kept_bytes */

    uint32_t calls_made; /* enum hint_call */
    enum fit fit;
    enum answer host_is_mpi;
    bool moves_to_gpu, moves_to_host; /* by fault, and in a way that a prefetch would replace */
    bool host_gains_more;
    bool is_in_constructor; /* a View's, which fills it with zeros */
    bool varies_by_step;    /* each kernel fetches only some of `part` */
    bool host_varies;       /* likewise for the host and `host_part` */
    bool is_only_read;      /* as far as faults show */
    bool both_write;        /* or the faults cannot show that one side does not */
    bool has_atomics;       /* a fault was that of an atomic operation */
    bool shares_page;       /* and bounces only with that page */
    bool is_dragged;        /* between GPUs, by prefetches */
    bool has_several_gpus;  /* in one process */
    bool is_evicted;
    bool may_be_unused; /* by kernels: only prefetches tie it to a GPU */
    bool is_host_only;
    bool needs_pool; /* several are alive at once, or come from one helper */
};

#endif
