/* Migrations: the page table says what each was, and its owners share its bytes and its time. */
#ifndef UM_ATTRIBUTE_MIGRATION_H
#define UM_ATTRIBUTE_MIGRATION_H

#include "analyze/attribute/flows.h"

/* The owner of the last migration that was not all padding. It holds a reference. */
struct companion {
    struct instance *owner;
    uint64_t block;
    uint64_t time;
    uint8_t direction;
};

struct migrations {
    struct scene *scene;
    struct origins origins;
    struct flow_keeper keeper;
    struct companion companion;
    struct map rows_counted; /* row -> the last of `shared` that it had a part in */
    uint64_t shared;         /* how many have had several owners */
    bool has_prefetched;
};

void migrations_init(struct migrations *migrations, struct cpu_side *cpu_side, struct hints *hints);
void migrations_finish(struct migrations *migrations);

void apply_migration(struct migrations *migrations, const struct um_event *event);

#endif
