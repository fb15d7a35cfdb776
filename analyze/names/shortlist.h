/* The regions and kernels that findings can name. Figures are kept for each name, so their number
 * is limited. Past the first limit, numbers are removed from new names; past the second, all new
 * names become one. The limits hold for each log and in every view, so that findings are the same
 * however logs are merged or shown. */
#ifndef UM_NAMES_SHORTLIST_H
#define UM_NAMES_SHORTLIST_H

#include "analyze/names/catalog.h"

enum { RECENT_NAMES = 1 << 14 };

struct listed_name {
    uint32_t string;
    bool is_joined; /* it stands for several */
};

struct recent_name {
    uint64_t key;
    struct listed_name name;
};

struct name_list {
    struct map strings; /* a set of the profile's */
    struct recent_name recent[RECENT_NAMES];
};

/* Regions inside one another. */
struct listed_path {
    uint32_t region;
    struct passed_limits passed; /* on the way to it */
};

/* Zeroed, with `catalog` set, is empty. */
struct shortlist {
    struct catalog *catalog;
    struct name_list regions, kernels;
    VECTOR(struct listed_path) paths; /* by id - 1 */
    struct map children;              /* path << 32 | name -> path */
};

void shortlist_finish(struct shortlist *list);

/* These take a log's string, and give a profile's. */
struct listed_name shortlist_region(struct shortlist *list, uint32_t log_id);
uint32_t shortlist_kernel(struct shortlist *list, uint32_t log_id, bool is_mangled);

/* The path of a region inside another path, which is 0 for none. */
uint32_t shortlist_path(struct shortlist *list, uint32_t parent, struct listed_name name);

static inline struct listed_path shortlist_path_at(const struct shortlist *list, uint32_t path) {
    return path ? list->paths.items[path - 1] : (struct listed_path){0};
}

#endif
