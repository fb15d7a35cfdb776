/* The enumerations stored in log fields. Values are part of the format: add, never renumber. */
#ifndef UM_FORMAT_VALUES_H
#define UM_FORMAT_VALUES_H

enum um_origin { UM_ORIGIN_COLLECTOR, UM_ORIGIN_NSYS, UM_ORIGIN_NVPROF };

/* Where a frame comes from that the event itself did not record. */
enum um_inference {
    UM_NOT_INFERRED,
    UM_INFERRED_FROM_SAMPLES,     /* samples of the faulting code agree on this caller */
    UM_INFERRED_FROM_DATA_REGION, /* the line opens an OpenACC data region around the call */
};

/* CUPTI's counter kinds. A set of them has bit (1 << kind) for each. */
enum um_counter {
    UM_COUNTER_HTOD = 1,
    UM_COUNTER_DTOH,
    UM_COUNTER_CPU_FAULT,
    UM_COUNTER_GPU_FAULT,
    UM_COUNTER_THRASHING,
    UM_COUNTER_THROTTLING,
    UM_COUNTER_REMOTE_MAP,
    UM_COUNTER_DTOD,
};

/* What a recording was able to see, so that "off" differs from "none". */
enum um_feature {
    UM_FEATURE_CUDA = 1 << 0,        /* the process initialised the CUDA driver */
    UM_FEATURE_CONTEXT = 1 << 1,     /* and created a context, without which nothing migrates */
    UM_FEATURE_ALLOCATIONS = 1 << 2, /* managed allocations, with their addresses */
    UM_FEATURE_ADDRESSES = 1 << 3,   /* migrations carry addresses */
    UM_FEATURE_OPERATIONS = 1 << 4,  /* kernel, memset and memcpy executions */
    UM_FEATURE_FAULT_STACKS = 1 << 5,
    UM_FEATURE_SYSTEM_MEMORY = 1 << 6,
    UM_FEATURE_RESIDENCY = 1 << 7,
    UM_FEATURE_SCANS = 1 << 10,               /* which arrays kernels are passed */
    UM_FEATURE_PINNED = 1 << 11,              /* pinned allocations */
    UM_FEATURE_UNHOOKED_MALLOC = 1 << 12,     /* of system memory, only named pieces were tracked */
    UM_FEATURE_SMALL_BLOCKS_PASSED = 1 << 13, /* kernels got 1 MiB of untracked malloc blocks */
    UM_FEATURE_NOTHING_PINNED = 1 << 14,      /* an import's calls show that it pinned no memory */
};

/* CUPTI's migration causes and access types. */
enum um_cause {
    UM_CAUSE_UNKNOWN,
    UM_CAUSE_USER_PREFETCH,
    UM_CAUSE_FAULT,
    UM_CAUSE_DRIVER_PREFETCH,
    UM_CAUSE_EVICTION,
    UM_CAUSE_ACCESS_COUNTER,
    UM_CAUSE_COUNT,
};
enum um_access {
    UM_ACCESS_UNKNOWN,
    UM_ACCESS_READ,
    UM_ACCESS_WRITE,
    UM_ACCESS_ATOMIC,
    UM_ACCESS_PREFETCH,
};

enum um_memory { UM_MEMORY_MANAGED, UM_MEMORY_STATIC, UM_MEMORY_SYSTEM, UM_MEMORY_PINNED };
enum um_piece_source {
    UM_PIECE_KOKKOS,
    UM_PIECE_NVTX,
    UM_PIECE_PINNED, /* cudaHostRegister on a system allocation, or on a part of one */
};

/* Whether a kernel's arguments were searched for pointers, or why not. */
enum um_scan_outcome {
    UM_SCANNED,
    UM_UNSCANNED_NO_LAYOUT,  /* no module that could be read gives its parameters */
    UM_UNSCANNED_AMBIGUOUS,  /* two modules may give its name different parameters */
    UM_UNSCANNED_NO_FUNCTOR, /* the copy of its Kokkos functor was not seen */
    UM_UNSCANNED_GRAPH,      /* its node was made or changed in a way that we cannot follow */
    UM_UNSCANNED_LIMIT,      /* it has too many arrays, or memory ran short */
    UM_UNSCANNED_UNSEEN,     /* never logged: it stands for a kernel that has no scan event */
};

enum { UM_SCAN_SLOTS = 1024 }; /* of each thread */

enum um_range_kind {
    UM_RANGE_NVTX,
    UM_RANGE_KOKKOS_REGION,    /* regions and sections */
    UM_RANGE_KOKKOS_KERNEL,    /* not a region: it labels the launches made inside it */
    UM_RANGE_KOKKOS_DEEP_COPY, /* named "deep_copy DESTINATION <- SOURCE" */
};

enum um_operation_kind {
    UM_OPERATION_KERNEL,
    UM_OPERATION_MEMSET,
    UM_OPERATION_MEMCPY,
};

/* CUPTI's kinds of memory, at the two ends of a copy. */
enum um_copied_memory {
    UM_COPIED_UNKNOWN,
    UM_COPIED_PAGEABLE,
    UM_COPIED_PINNED,
    UM_COPIED_DEVICE,
    UM_COPIED_ARRAY,
    UM_COPIED_MANAGED,
    UM_COPIED_DEVICE_STATIC,
    UM_COPIED_MANAGED_STATIC,
};

enum um_call_kind {
    UM_CALL_PREFETCH,
    UM_CALL_ADVISE,
    UM_CALL_ATTACH,
    UM_CALL_DISCARD,
    UM_CALL_ALLOCATE, /* imports that show the call but not its address */
    UM_CALL_FREE,
};

/* CUDA's CUmem_advise and CUmemLocationType. */
enum um_advice {
    UM_ADVICE_READ_MOSTLY = 1,
    UM_ADVICE_UNSET_READ_MOSTLY,
    UM_ADVICE_PREFERRED_LOCATION,
    UM_ADVICE_UNSET_PREFERRED_LOCATION,
    UM_ADVICE_ACCESSED_BY,
    UM_ADVICE_UNSET_ACCESSED_BY,
};
enum um_location {
    UM_LOCATION_UNKNOWN,
    UM_LOCATION_DEVICE,
    UM_LOCATION_HOST,
    UM_LOCATION_HOST_NUMA,
    UM_LOCATION_HOST_NUMA_CURRENT,
};

enum um_window_state {
    UM_WINDOW_CLOSED, /* recording goes on, for the work that was launched inside */
    UM_WINDOW_OPEN,
    UM_WINDOW_RESTING, /* closed, and traffic, launches and operations go unrecorded */
};

enum um_loss_kind {
    UM_LOSS_CUPTI,         /* CUPTI dropped records, or handed over an incomplete one */
    UM_LOSS_QUEUE_UM,      /* the collector's memory cap was reached: UM records */
    UM_LOSS_QUEUE_OTHER,   /* likewise: launches, operations, ranges */
    UM_LOSS_FAULT_SAMPLES, /* perf samples */
    UM_LOSS_KIND_COUNT,
};

/* Codes of note records; a reader shows other codes as they are. */
#define UM_NOTE_TRUNCATED "truncated"
#define UM_NOTE_DROPPED "dropped-records"
#define UM_NOTE_COUNTERS_UNAVAILABLE "counters-unavailable"
#define UM_NOTE_LIMIT "limit"
#define UM_NOTE_NOT_RECORDED "not-recorded"
#define UM_NOTE_UNREAD_INPUT "unread-input"
#define UM_NOTE_OLD_CUPTI "old-cupti"
#define UM_NOTE_UNKNOWN_PYTHON "unknown-python"
#define UM_NOTE_WINDOW "window"

/* Keys of property records. */
#define UM_PROPERTY_UMPROF_VERSION "umprof.version"
#define UM_PROPERTY_ARCHITECTURE "architecture"     /* as uname -m */
#define UM_PROPERTY_DRIVER_VERSION "driver.version" /* "580.65.06" */
#define UM_PROPERTY_CUPTI_VERSION "cupti.version"   /* as cuptiGetVersion: "26", "130001" */
#define UM_PROPERTY_CUPTI_PATH "cupti.path"
#define UM_PROPERTY_CUDA_VERSION "cuda.version"     /* the program's runtime, if known: "12.4" */
#define UM_PROPERTY_DRIVER_CUDA "driver.cuda"       /* imports: the newest CUDA that it runs */
#define UM_PROPERTY_ADDRESSING "addressing"         /* "ats", "hmm" or "none" */
#define UM_PROPERTY_COHERENT_MODE "coherent_mode"   /* "numa" or "driver" (CDMM) */
#define UM_PROPERTY_DEVICES_FROM "devices_from"     /* "driver" where CUPTI described no GPU */
#define UM_PROPERTY_NUMA_BALANCING "numa_balancing" /* as /proc/sys/kernel/numa_balancing */
#define UM_PROPERTY_TUNABLE_PREFIX "nvidia_uvm."
#define UM_PROPERTY_RECORDED_RANKS "recorded_ranks"        /* a number list; absent means all */
#define UM_PROPERTY_FIRST_ALLOCATION "first_allocation_ns" /* imports */

/* Present only where they hold. */
#define UM_PROPERTY_NO_CONCURRENT_ACCESS "no_concurrent_managed_access"
#define UM_PROPERTY_MANAGED_CUDA_SPACE "kokkos.cuda_space_is_managed"

/* um-record's options for a window, each only if it was given. */
#define UM_PROPERTY_WINDOW_PREFIX "window."
#define UM_PROPERTY_WINDOW_DELAY UM_PROPERTY_WINDOW_PREFIX "delay_ns"
#define UM_PROPERTY_WINDOW_DURATION UM_PROPERTY_WINDOW_PREFIX "duration_ns"
#define UM_PROPERTY_WINDOW_RANGE UM_PROPERTY_WINDOW_PREFIX "capture_range"
#define UM_PROPERTY_WINDOW_REGION UM_PROPERTY_WINDOW_PREFIX "capture_region"
#define UM_CAPTURE_PROFILER_API "cudaProfilerApi"

#endif
