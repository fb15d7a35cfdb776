/* A hash table of fixed-size entries that begin with a uint64_t key other than 0. */
#ifndef UM_BASE_TABLE_H
#define UM_BASE_TABLE_H

#include <stddef.h>
#include <stdint.h>

struct um_table {
    size_t entry_size; /* the other members start as zero */
    size_t count, capacity;
    unsigned char *entries;
};

/* Entries move when the table changes. */
void *um_table_find(const struct um_table *table, uint64_t key);

/* Finds the entry, or adds one that is zero apart from its key. NULL when memory runs out. */
void *um_table_put(struct um_table *table, uint64_t key);
void um_table_remove(struct um_table *table, void *entry);

/* The entry after `entry`; the first after NULL. */
void *um_table_next(const struct um_table *table, const void *entry);

/* The keys of the entries that hold `owner` at this offset, for the caller to free. */
uint64_t *um_table_keys_of(const struct um_table *table, size_t offset, const void *owner,
                           size_t *count);

/* Frees the entries. The table is then empty and can be used again. */
void um_table_finish(struct um_table *table);

#endif
