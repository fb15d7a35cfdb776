#include "analyze/pages/life.h"

#include "analyze/base/strings.h"
#include "analyze/model/host_code.h"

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
