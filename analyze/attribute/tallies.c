#include "analyze/attribute/tallies.h"

#include <stdlib.h>

enum { SEARCHES_BEFORE_HASHING = 32, FIRST_CAPACITY = 8 };

struct tally *tallies_search(struct tallies *tallies, uint64_t key) {
    size_t index = tallies->positions.count > 0 ? tallies->all.count : 0;
    while (index < tallies->all.count && tallies->all.items[index].key != key)
        index++;
    if (!tallies->all.items) {
        tallies->all.capacity = FIRST_CAPACITY;
        tallies->all.items = reallocate(NULL, FIRST_CAPACITY, sizeof *tallies->all.items);
    }
    if (index == tallies->all.count)
        VECTOR_PUSH(&tallies->all, (struct keyed_tally){.key = key});
    if (++tallies->searches >= SEARCHES_BEFORE_HASHING) {
        for (size_t i = tallies->positions.count; i < tallies->all.count; i++)
            map_put_number(&tallies->positions, tallies->all.items[i].key, i + 1);
    }
    return &tallies->all.items[index].tally;
}

void tallies_finish(struct tallies *tallies) {
    free(tallies->all.items);
    map_finish(&tallies->positions);
}
