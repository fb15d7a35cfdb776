#include "analyze/pages/life.h"

#include "analyze/base/strings.h"
#include "analyze/model/host_code.h"

struct tally life_flow(const struct life *life, enum flow flow) {
    struct tally sum = {0};
    EACH_ENTRY (entry, life) {
        if (entry->flow == flow)
            tally_add(&sum, &entry->tally);
    }
    return sum;
}

struct tally life_leg(const struct life *life, enum traffic_class class, enum leg leg) {
    struct tally sum = {0};
    EACH_ENTRY (entry, life) {
        if (entry->class == class && entry->leg == leg)
            tally_add(&sum, &entry->tally);
    }
    return sum;
}

bool has_class(const struct life *life, enum traffic_class class) {
    EACH_ENTRY (entry, life) {
        if (entry->class == class)
            return true;
    }
    return false;
}

bool is_memset(const struct life *life, const struct flow_entry *entry) {
    const char *const kernel = or_empty(profile_string(life->profile, entry->code.kernel));
    return strcmp(kernel, "[memset]") == 0 ||
           (is_view_constructor(kernel) && strstr(kernel, "via memset"));
}
