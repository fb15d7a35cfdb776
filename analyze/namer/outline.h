/* What naming needs of a log: its binaries, the addresses in them, and its scripts. */
#ifndef UM_NAMER_OUTLINE_H
#define UM_NAMER_OUTLINE_H

#include "analyze/symbols/kept_names.h"

#include <stdbool.h>

/* What the logs of a job have in common. A binary's number is its id in `binaries`. */
struct job_names {
    struct interner binaries; /* from module_key */
    struct kept_names known;
};

struct outline_module {
    uint32_t id, binary;
    struct module_identity identity;
    uint64_t bias, start, end;
    bool is_cuda;
};

struct place {
    uint64_t binary, address;
};

struct outline {
    VECTOR(struct outline_module) modules;
    struct interner places;  /* of struct place: those that a report can ask for */
    struct map script_names; /* the ids of the strings that name them */
    uint64_t start_time;
    bool is_named;
};

/* Adds the names that the log already has to `job`. An unreadable log gives an empty outline. */
void outline_read(struct outline *outline, int file, struct job_names *job);
void outline_finish(struct outline *outline);

/* Adds the paths of its scripts. */
void outline_read_scripts(const struct outline *outline, int file, struct interner *paths);

#endif
