#include "analyze/owners/tallies.h"

#include "lib/format/varint.h"

#include <stdlib.h>
#include <string.h>

enum {
    SEARCHES_BEFORE_HASHING = 32,
    FIRST_CAPACITY = 8,
    TALLY_WORDS = sizeof(struct tally) / sizeof(uint64_t),
    WORDS = TALLY_WORDS + sizeof(struct pending) / sizeof(uint64_t),
};

struct keyed_tally *tallies_search(struct tallies *tallies, uint64_t key) {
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
    return &tallies->all.items[index];
}

void tallies_destroy(struct tallies *tallies) {
    free(tallies->all.items);
    map_finish(&tallies->positions);
    free(tallies);
}

/* Earliness counts down from UINT32_MAX. This makes it a small number, and a second call undoes
 * that. */
static struct tally with_earliness_flipped(struct tally tally) {
    tally.earliness = (uint32_t)(0 - tally.earliness);
    return tally;
}

static uint8_t *pack(uint8_t *out, const struct keyed_tally *item, uint64_t last_key) {
    uint64_t words[WORDS];
    const struct tally tally = with_earliness_flipped(item->tally);
    memcpy(words, &tally, sizeof tally);
    memcpy(words + TALLY_WORDS, &item->pending, sizeof item->pending);
    uint64_t present = 0;
    for (size_t i = 0; i < WORDS; i++)
        present |= (uint64_t)(words[i] != 0) << i;
    out = um_varint_put(out, um_zigzag(item->key - last_key));
    out = um_varint_put(out, present);
    for (; present; present &= present - 1)
        out = um_varint_put(out, words[__builtin_ctzll(present)]);
    return out;
}

uint8_t *tallies_pack(struct tallies *tallies) {
    uint8_t *const room = reallocate(NULL, tallies->all.count * (WORDS + 2) + 1, UM_VARINT_MAX);
    uint8_t *end = um_varint_put(room, tallies->all.count);
    for (size_t i = 0; i < tallies->all.count; i++)
        end = pack(end, &tallies->all.items[i], i > 0 ? tallies->all.items[i - 1].key : 0);
    const size_t size = (size_t)(end - room);
    uint8_t *const packed = memcpy(reallocate(NULL, size, 1), room, size);
    free(room);
    tallies_destroy(tallies);
    return packed;
}

static uint64_t take(const uint8_t **next) {
    struct um_cursor in = {*next, *next + UM_VARINT_MAX, false};
    const uint64_t value = um_varint_get(&in);
    *next = in.next;
    return value;
}

struct tallies *tallies_unpack(uint8_t *packed) {
    const uint8_t *next = packed;
    struct tallies *const tallies = allocate(1, sizeof *tallies);
    uint64_t key = 0;
    for (uint64_t count = take(&next); count > 0; count--) {
        key += um_unzigzag(take(&next));
        struct keyed_tally item = {.key = key};
        uint64_t words[WORDS] = {0};
        for (uint64_t present = take(&next); present; present &= present - 1)
            words[__builtin_ctzll(present)] = take(&next);
        memcpy(&item.tally, words, sizeof item.tally);
        item.tally = with_earliness_flipped(item.tally);
        memcpy(&item.pending, words + TALLY_WORDS, sizeof item.pending);
        VECTOR_PUSH(&tallies->all, item);
    }
    free(packed);
    return tallies;
}
