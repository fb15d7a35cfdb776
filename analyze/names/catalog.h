/* A log's definitions, and the ids that they have in the profile. */
#ifndef UM_NAMES_CATALOG_H
#define UM_NAMES_CATALOG_H

#include "analyze/input/log/log_reader.h"
#include "analyze/names/ids.h"
#include "analyze/names/stacks.h"

/* A `log_` name is an id in the log, and not in the profile. */
struct catalog_device {
    struct gpu_ordinal ordinal;
    uint32_t id; /* in the profile */
    bool is_used;
};

struct catalog {
    struct profile *profile;
    uint32_t shown;            /* the dimensions that the profile keeps, or all for an observer */
    const char *wanted_region; /* as in struct attribute_options */
    struct passed_limits passed;
    struct log_strings strings;
    struct map demangled; /* log id -> profile id */
    struct stacks stacks;
    VECTOR(struct catalog_device) devices; /* a device's slot is its index plus 1 */
    struct map device_slots;               /* by ordinal */
    struct gpu_slot last_slot;
    struct process process_key;
    struct process_values process_values;
    uint32_t process;
    uint64_t start_time;
    uint64_t first_allocation; /* of an import; 0 where unknown */
    uint32_t counters;
    bool is_wanted; /* by the rank filter */
    bool may_lack_records;
    bool has_refusal_note;
    bool is_coherent, has_gpu_node; /* as in struct run */
};

bool catalog_init(struct catalog *catalog, struct profile *profile, struct log_reader *reader,
                  const struct attribute_options *options, struct failure *failure);
void catalog_finish(struct catalog *catalog);

static inline uint32_t catalog_string(struct catalog *catalog, uint32_t log_id) {
    return log_strings_profile_id(&catalog->strings, log_id);
}

/* Never NULL. It lasts until another string is asked for. */
const char *catalog_region_name(struct catalog *catalog, uint32_t log_id);
uint32_t catalog_shown_region_name(struct catalog *catalog, uint32_t log_id);

uint32_t catalog_demangled(struct catalog *catalog, uint32_t log_id);

/* Marks the device as used by this process. 0 once there are more than DEVICES_MAX. */
struct gpu_slot catalog_use_gpu(struct catalog *catalog, struct gpu_ordinal ordinal);

/* Likewise, for the device of an event. */
static inline struct gpu_slot catalog_gpu(struct catalog *catalog, uint32_t device) {
    const struct gpu_slot slot = catalog->last_slot;
    return slot.number && catalog->devices.items[slot.number - 1].ordinal.number == device
               ? slot
               : catalog_use_gpu(catalog, (struct gpu_ordinal){device});
}

static inline struct catalog_device catalog_device(const struct catalog *catalog,
                                                   struct gpu_slot slot) {
    return slot.number ? catalog->devices.items[slot.number - 1] : (struct catalog_device){0};
}

/* The memory of the smallest GPU that the process has used; 0 where unknown. */
uint64_t catalog_smallest_gpu(const struct catalog *catalog);

void catalog_note(const struct catalog *catalog, const char *code, const char *text,
                  uint64_t amount, const char *unit);

#endif
