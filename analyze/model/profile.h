/* What is known about a run once its events are attributed. Every output reads this.
 * Ids count from 1 in each table, 0 is "none", and their order means nothing. */
#ifndef UM_MODEL_PROFILE_H
#define UM_MODEL_PROFILE_H

#include "analyze/model/facts.h"
#include "analyze/model/metrics.h"
#include "analyze/model/relation.h"
#include "lib/format/values.h"

#include <stddef.h>

enum dimension {
    BY_ALLOCATION,
    BY_INSTANCE,
    BY_REGION,
    BY_KERNEL,
    BY_STACK,
    BY_LINE,
    BY_CAUSE,
    BY_DEVICE,
    BY_RANK,
    BY_THREAD,
    DIMENSION_COUNT,
};
#define DIMENSION(name) (1U << BY_##name)

/* Summaries store these numbers. A table refers only to itself and to earlier ones. */
enum table {
    TABLE_NONE, /* in a schema: the column is a plain number */
    TABLE_STRINGS,
    TABLE_FRAMES,
    TABLE_STACKS,
    TABLE_REGIONS,
    TABLE_PROCESSES,
    TABLE_DEVICES,
    TABLE_DEVICE_USERS,
    TABLE_ALLOCATIONS,
    TABLE_INSTANCES,
    TABLE_CELLS,
    TABLE_RANK_CELLS, /* by allocation and rank; filled where the cells leave ranks out */
    TABLE_FACTS,
    TABLE_NOTES,
    TABLE_METADATA,
    TABLE_PROPERTIES,
    TABLE_RANGES,
    TABLE_SOURCES,
    TABLE_PRESENCES, /* only while a summary of format 1 is read */
    TABLE_TRAFFIC,
    TABLE_ROOMS,
    TABLE_COUNT,
};

enum { REGION_DEPTH_MAX = 512, STACK_DEPTH_MAX = 4096 };

/* location is "file:line", or "module+0xoffset" where there is no line. inference is a
 * um_inference. */
struct frame {
    uint32_t function, file, line, module, location, inference;
};
struct stack {
    uint32_t caller, frame;
};
struct region {
    uint32_t parent, name;
};

struct process {
    uint32_t rank, is_ranked, host, pid, run, command, origin, recorded_ranks, start_high,
        start_low;
    uint32_t program; /* the command without its arguments; 0 in older summaries */
    uint32_t launch;
};
struct process_values {
    uint64_t copies; /* more than 1: the same log was given twice */
    uint64_t ranks;
    uint64_t duration_ns;
    uint64_t measured;        /* metrics */
    uint64_t measured_system; /* those that can be trusted in system-allocated memory */
    uint64_t features;
    uint64_t page_size;
    uint64_t peak_managed_bytes;
    uint64_t blind_calls;       /* a bit for each um_call_kind seen without its arguments */
    uint64_t copies_with_waits; /* how many copies have the wait estimates of struct tally */
    /* cudaMemcpy and its kin, and the GPU's stalls inside them. */
    uint64_t explicit_bytes, explicit_ns, explicit_stall_ns;
    uint64_t kernels, faulting_kernels; /* with memsets; those that faulted */
    uint64_t visible_devices;
    uint64_t traits;      /* enum process_trait */
    uint64_t exit_status; /* 0 also where unknown */
    /* The process's "burden": what Unified Memory cost it, within the time filter. */
    uint64_t working_ns; /* from its first GPU work, or else its start, to its end */
    uint64_t curable_ns; /* roughly what fixes would save; its weight in the run's saving */
    uint64_t fault_ns, traffic_ns; /* time lost to faults; to faults and prefetches */
    uint64_t measured_times;       /* of ALL_TIMES */
    /* How long its window was open or had work running, within the time filter; and how often. */
    uint64_t window_ns, window_openings;
    uint64_t in_place_ns; /* the most that its kernels can have lost to host memory */
    /* Groups of GPU faults in scanned kernels, and those of them outside the kernel's arrays. */
    uint64_t scanned_faults, unpassed_faults;
    uint64_t exposed_ns; /* its kernels' time, by the share of their arrays that lay on the host */
    uint64_t peer_ns;    /* likewise, on another GPU */
};
enum process_trait {
    PROCESS_SEES_GPU_USE = 1 << 0, /* a GPU's first use of managed memory left a record */
    PROCESS_HAS_MPI = 1 << 1,      /* it loaded an MPI library */
    PROCESS_HAS_BURDEN = 1 << 2,   /* not set up to release 0.2, nor are the traits below */
    PROCESS_HAS_GPU_WORK = 1 << 3,
    PROCESS_RAN_KERNEL = 1 << 4,
    PROCESS_HAS_STRAY_ATOMICS = 1 << 5, /* an atomic operation faulted where no owner is known */
    PROCESS_HAS_WINDOW = 1 << 6,
    PROCESS_HAS_SILENT_WINDOW = 1 << 7, /* no record shows that its counters worked */
    PROCESS_HAS_UNSCANNED_USE = 1 << 8, /* unscanned kernels had much host memory in reach */
    PROCESS_HAS_UNSEEN_HMM = 1 << 9,    /* kernels were passed malloc memory, and no record came */
};

/* The time that its figures are about. */
static inline uint64_t process_recorded_ns(const struct process_values *values) {
    return values->traits & PROCESS_HAS_WINDOW ? values->window_ns : values->duration_ns;
}

/* identity is the UUID, or the host and ordinal where there is none. */
struct device {
    uint32_t identity, name;
};
struct device_values {
    uint64_t first_seen; /* rank << 32 | ordinal */
    uint64_t memory_bytes;
    uint64_t has_numa_node;
};
/* A process that ran work on a device, and the ordinal by which it knew it. */
struct device_user {
    uint32_t device, process, ordinal;
};

enum memory_kind {
    KIND_MANAGED,
    KIND_STATIC,
    KIND_SYSTEM,
    KIND_INFERRED,
    KIND_UNATTRIBUTED,
    KIND_PINNED
};

/* Whether the log has an event for such an allocation. */
static inline bool is_recorded_kind(enum memory_kind kind) {
    return kind != KIND_INFERRED && kind != KIND_UNATTRIBUTED;
}

/* Memory that the host allocated. It takes no room on a GPU, and its use need leave no record. */
static inline bool is_host_kind(enum memory_kind kind) {
    return kind == KIND_SYSTEM || kind == KIND_PINNED;
}
/* Each call path is a row until rows_settle (rows.h) joins them and sets `caller`. `twin` is 0 if
 * the program named the array. Otherwise it numbers the rows that would be named after the same
 * line. */
struct allocation {
    uint32_t name, site, kind, stack, caller, twin;
};
struct allocation_values {
    uint64_t size_bytes; /* of the largest instance */
    uint64_t instances;
    uint64_t total_bytes; /* of all instances */
    uint64_t traits;      /* enum allocation_trait */
    uint64_t whole_marks; /* a bit for each page_set whose ranges cannot be given */
    /* Bit N is about the frame N calls out from the site, and bit 63 about all further frames. */
    uint64_t parts_at;    /* its path parts there from another live allocation's */
    uint64_t launches_at; /* that frame's call also launched kernels */
    uint64_t seniority;   /* higher for an earlier first instance; 0 where unknown */
};
enum allocation_trait {
    ALLOCATION_IS_VIEW = 1 << 0, /* of Kokkos */
    ALLOCATION_HAS_PIECES = 1 << 1,
    ALLOCATION_IS_POOLED = 1 << 2, /* in a CUDA memory pool */
    ALLOCATION_MEETS_GPU = 1 << 3, /* some record or call ties an instance to one */
};

static inline uint64_t frame_bit(uint32_t distance) {
    return UINT64_C(1) << MIN(distance, 63);
}

/* A range of grains, counted from an allocation's start, that holds pages of a page_set. An
 * instance whose pages are all in the set gives no ranges. */
struct range_key {
    uint32_t allocation, set, first, count;
};
struct range_values {
    uint64_t marked_bytes; /* in any one instance */
    uint64_t weight;       /* the bytes, times how often they moved */
};

/* number counts the process's instances. */
struct instance_key {
    uint32_t process, number, allocation;
};
struct instance_values {
    uint64_t address;
    uint64_t size_bytes;
};

/* cause is a um_cause plus 1. Dimensions that the profile does not keep are 0. A cell without an
 * allocation holds CODE_TIMES, and no other does. */
struct cell {
    uint32_t allocation, instance, region, kernel, stack, cause, device, thread, rank;
};
struct cell_values {
    /* A migration is counted with its largest owner; the other owners count it here. */
    uint64_t shared_count[DIRECTION_COUNT];
    uint64_t value[METRIC_COUNT];
};

static inline struct cell cell_keeping(struct cell cell, uint32_t dimensions) {
    return (struct cell){dimensions & DIMENSION(ALLOCATION) ? cell.allocation : 0,
                         dimensions & DIMENSION(INSTANCE) ? cell.instance : 0,
                         dimensions & DIMENSION(REGION) ? cell.region : 0,
                         dimensions & DIMENSION(KERNEL) ? cell.kernel : 0,
                         dimensions & (DIMENSION(STACK) | DIMENSION(LINE)) ? cell.stack : 0,
                         dimensions & DIMENSION(CAUSE) ? cell.cause : 0,
                         dimensions & DIMENSION(DEVICE) ? cell.device : 0,
                         dimensions & DIMENSION(THREAD) ? cell.thread : 0,
                         dimensions & DIMENSION(RANK) ? cell.rank : 0};
}

/* Its values are a struct tally, as are those of a traffic_key. partner is a name. Only summaries
 * of format 1 set the other columns. */
struct fact_key {
    uint32_t allocation, fact, region, kernel, stack, partner, device, pool;
};

/* One process's peaks. The key is the stack of the line that had the most cudaMalloc memory at an
 * eviction. */
struct room_key {
    uint32_t device_site;
};
struct room_values {
    /* As its evictions showed them. */
    uint64_t room_bytes;    /* the managed memory that a GPU held */
    uint64_t evicted_bytes; /* what had been evicted and had not come back */
    uint64_t excess_bytes;  /* the part of that which came back later */
    uint64_t device_bytes, device_site_bytes;
    /* Over its whole run. The first two count managed and device memory together. */
    uint64_t allocated_bytes;
    uint64_t held_bytes;      /* that a GPU was seen to have */
    uint64_t temporary_bytes; /* the largest array of each call path that churns, summed */
};

/* Code that ran: a region that was entered, or a kernel with its region and GPU. */
struct presence {
    uint32_t region, kernel, device;
};

/* Where a frame's file was when its binary was built. The value is that binary's mtime, in ns.
 * sha256 is that of the contents which the recorder saw, or 0. */
struct source_file {
    uint32_t file, module, path, sha256;
};

/* The module of a frame's source_file. A script has none, and stands for itself. */
static inline uint32_t source_owner(const struct frame *frame) {
    return frame->module ? frame->module : frame->file;
}

/* Its value is an amount of `unit`. file names the input where that matters. */
struct note {
    uint32_t code, text, unit, file, process;
};
/* Metadata and properties. The value is the lowest rank that gave this pair. */
struct setting {
    uint32_t key, value;
};

/* By frame id - 1: its enum frame_role plus 1, or 0. */
struct frame_roles {
    VECTOR(uint8_t) known;
};

struct profile {
    uint32_t dimensions; /* that its cells keep apart */
    bool folds_regions;  /* those whose names differ only by a number are one */
    struct interner strings;
    struct relation tables[TABLE_COUNT];
    /* Globs for the frames that are not the user's own, ended by NULL. Borrowed; may be NULL. */
    const char *const *skipped_frames;
    /* The folders whose files the reader lets us quote, in the same form. */
    const char *const *source_folders;
    struct frame_roles *roles; /* what site.c has worked out so far */
    uint32_t *settled_rows; /* by the id that an allocation had before rows_settle; may be NULL */
};

void profile_init(struct profile *profile, uint32_t dimensions);
void profile_finish(struct profile *profile);

/* Leaves the table empty. The caller finishes the result. */
struct relation profile_take_table(struct profile *profile, enum table table);

/* Empty text gives 0. Bytes that are not UTF-8 are escaped. */
uint32_t profile_add_text(struct profile *profile, const char *text, size_t length);
uint32_t profile_add_string(struct profile *profile, const char *string);

/* The string that a region of this name goes by. */
uint32_t profile_region_name(struct profile *profile, const char *name);

/* Leaves out the dimensions that the profile does not keep. */
void profile_add_cell(struct profile *profile, enum table table, struct cell cell,
                      const struct cell_values *values);

/* `unit` and `file` may be NULL. */
void profile_add_note(struct profile *profile, uint32_t process, const char *code, const char *text,
                      uint64_t amount, const char *unit, const char *file);

/* Orders two ids of one table by what they stand for: none first, parents before children. */
int profile_compare(const struct profile *profile, enum table table, uint32_t a, uint32_t b);

/* The value that the lowest rank gave for a key of TABLE_METADATA or TABLE_PROPERTIES, or NULL. */
const char *profile_setting(const struct profile *profile, enum table table, const char *key);

const char *dimension_name(enum dimension dimension);
const char *memory_kind_name(enum memory_kind kind);

static inline uint32_t profile_add(struct profile *profile, enum table table, const void *key,
                                   const void *values) {
    return relation_add(&profile->tables[table], key, values);
}

/* `name` is from profile_region_name. */
static inline uint32_t profile_add_region(struct profile *profile, uint32_t parent, uint32_t name) {
    return profile_add(profile, TABLE_REGIONS, &(struct region){parent, name}, NULL);
}

static inline uint32_t profile_count(const struct profile *profile, enum table table) {
    return table == TABLE_STRINGS ? interner_count(&profile->strings)
                                  : relation_count(&profile->tables[table]);
}

/* NULL for id 0. */
static inline const void *profile_key(const struct profile *profile, enum table table,
                                      uint32_t id) {
    return relation_key(&profile->tables[table], id);
}

static inline void profile_values(const struct profile *profile, enum table table, uint32_t id,
                                  void *values) {
    relation_values(&profile->tables[table], id, values);
}

/* The row that an allocation which an observer saw now belongs to. */
static inline uint32_t profile_settled_row(const struct profile *profile, uint32_t allocation) {
    return profile->settled_rows ? profile->settled_rows[allocation] : allocation;
}

/* NULL for id 0. */
static inline const char *profile_string(const struct profile *profile, uint32_t id) {
    return interner_key(&profile->strings, id);
}

#endif
