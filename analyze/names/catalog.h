/* A log's definitions, and the ids that they have in the profile. */
#ifndef UM_NAMES_CATALOG_H
#define UM_NAMES_CATALOG_H

#include "analyze/input/log/log_reader.h"
#include "analyze/names/stacks.h"

/* A device has three numbers here. Its `ordinal` is CUDA's, in this process, and is what events
 * hold. Its `device_slot` counts the log's devices from 1. Its id is the profile's, and is what
 * `device` means in cells and facts. Likewise, a `log_` name is an id in the log, not the profile.
 */
struct catalog_device {
    uint32_t ordinal;
    uint32_t id;
    bool is_used;
};

struct catalog {
    struct profile *profile;
    uint32_t shown; /* the dimensions that the profile keeps, or all for an observer */
    struct passed_limits passed;
    struct log_strings strings;
    struct map demangled; /* log id -> profile id */
    struct stacks stacks;
    VECTOR(struct catalog_device) devices; /* a device's slot is its index plus 1 */
    struct map device_slots;               /* by ordinal */
    uint32_t last_slot;
    struct process process_key;
    struct process_values process_values;
    uint32_t process;
    uint64_t start_time;
    uint64_t first_allocation; /* of an import; 0 where unknown */
    uint32_t counters;
    bool is_wanted; /* by the rank filter */
    bool may_lack_records;
    bool has_refusal_note;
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
uint32_t catalog_use_device(struct catalog *catalog, uint32_t ordinal);

static inline uint32_t catalog_device_slot(struct catalog *catalog, uint32_t ordinal) {
    const uint32_t slot = catalog->last_slot;
    return slot && catalog->devices.items[slot - 1].ordinal == ordinal
               ? slot
               : catalog_use_device(catalog, ordinal);
}

static inline uint32_t catalog_device_id(const struct catalog *catalog, uint32_t slot) {
    return slot ? catalog->devices.items[slot - 1].id : 0;
}

static inline uint32_t catalog_device_ordinal(const struct catalog *catalog, uint32_t slot) {
    return slot ? catalog->devices.items[slot - 1].ordinal : 0;
}

void catalog_note(const struct catalog *catalog, const char *code, const char *text,
                  uint64_t amount, const char *unit);

#endif
