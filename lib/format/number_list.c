#include "lib/format/number_list.h"

static bool take_number(const char **text, uint64_t *number) {
    const char *next = *text;
    while (*next == ' ')
        next++;
    const char *const digits = next;
    for (*number = 0; *next >= '0' && *next <= '9' && *number <= UINT32_MAX; next++)
        *number = *number * 10 + (uint64_t)(*next - '0');
    const bool is_number = next > digits && *number <= UINT32_MAX;
    while (*next == ' ')
        next++;
    *text = next;
    return is_number;
}

static bool scan(const char *list, uint64_t number, bool *holds) {
    for (;; list++) {
        uint64_t first;
        if (!take_number(&list, &first))
            return false;
        uint64_t last = first;
        if (*list == '-') {
            list++;
            if (!take_number(&list, &last) || last < first)
                return false;
        }
        *holds = *holds || (first <= number && number <= last);
        if (*list != ',')
            return *list == '\0';
    }
}

bool um_number_list_is_valid(const char *list) {
    bool holds = false;
    return scan(list, 0, &holds);
}

bool um_number_list_holds(const char *list, uint64_t number) {
    bool holds = false;
    return scan(list, number, &holds) && holds;
}
