#include "lib/record/id_table.h"

#include "lib/base/shield.h"
#include "lib/record/meta.h"

/* A full table starts afresh, so a program with endless names gets duplicate ids instead of using
 * endless memory. */
enum { REMEMBERED_MAX = (1 << 17) - 1 };

uint32_t um_id_table_define(struct um_id_table *table, uint64_t hash, struct um_event *definition,
                            uint32_t *id_field) {
    struct um_shield shield;
    um_shield_raise(&shield);
    pthread_mutex_lock(&table->lock);
    if (table->ids.count >= REMEMBERED_MAX)
        um_table_finish(&table->ids);
    struct um_id_entry *const entry = um_table_put(&table->ids, hash);
    if (entry && entry->id == 0) {
        *id_field = table->last_id + 1;
        if (um_meta(definition))
            entry->id = ++table->last_id;
    }
    const uint32_t id = entry ? entry->id : 0;
    pthread_mutex_unlock(&table->lock);
    um_shield_lower(&shield);
    return id;
}
