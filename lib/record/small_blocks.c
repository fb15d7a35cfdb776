/* A table keeps the sizes of recent small blocks by the hash of their address. When a word of a
 * kernel's parameters equals such an address, the block is removed and its size is added to a sum.
 * The log gets a note when the sum grows large. Frees are not followed, and a collision loses a
 * block, so the sum is rough. */
#include "lib/record/small_blocks.h"

#include "lib/record/live_arrays.h"
#include "lib/record/meta.h"

enum { SLOT_BITS = 12, NOTABLE_BYTES = 1 << 20, FIRST_LAUNCHES = 1024, LATER_ONE_IN = 31 };

static struct slot { _Atomic uint64_t address, bytes; } slots[1 << SLOT_BITS];

static atomic_bool has_blocks;
static _Atomic uint64_t passed_bytes;

static struct slot *slot_of(uint64_t address) {
    return &slots[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS)];
}

void um_small_blocks_add(uint64_t address, uint64_t bytes) {
    atomic_store_explicit(&slot_of(address)->bytes, bytes, memory_order_relaxed);
    atomic_store_explicit(&slot_of(address)->address, address, memory_order_relaxed);
    if (!has_blocks)
        has_blocks = true;
}

bool um_small_blocks_want_launch(void) {
    static _Thread_local uint64_t launches;
    return has_blocks && passed_bytes < NOTABLE_BYTES &&
           (++launches <= FIRST_LAUNCHES || launches % LATER_ONE_IN == 0);
}

void um_small_blocks_see_word(uint64_t word) {
    struct slot *const slot = slot_of(word);
    if (word == 0 || atomic_load_explicit(&slot->address, memory_order_relaxed) != word)
        return;
    slot->address = 0;
    const uint64_t bytes = slot->bytes;
    if (um_live_arrays_room_at(word, &(enum um_memory){0}) == 0 &&
        atomic_fetch_add(&passed_bytes, bytes) + bytes >= NOTABLE_BYTES)
        um_coverage(0, UM_FEATURE_SMALL_BLOCKS_PASSED);
}
