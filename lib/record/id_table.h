/* Gives out the ids of strings or frames, and logs each definition once. */
#ifndef UM_RECORD_ID_TABLE_H
#define UM_RECORD_ID_TABLE_H

#include "lib/base/table.h"
#include "lib/format/events.h"

#include <pthread.h>

struct um_id_entry {
    uint64_t hash;
    uint32_t id;
};

struct um_id_table {
    pthread_mutex_t lock;
    struct um_table ids;
    uint32_t last_id;
};

#define UM_ID_TABLE_INITIALIZER \
    { PTHREAD_MUTEX_INITIALIZER, {.entry_size = sizeof(struct um_id_entry)}, 0 }

/* Returns the id for this hash, or 0 when memory is short. For a new hash, it stores the new id in
 * `id_field`, which points into `definition`, and logs the definition. */
uint32_t um_id_table_define(struct um_id_table *table, uint64_t hash, struct um_event *definition,
                            uint32_t *id_field);

#endif
