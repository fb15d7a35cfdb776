#include "tests/sim/driver/block.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/shm.h>

#define VIEW_BYTES ((uintptr_t)SIM_BLOCKS * SIM_BLOCK_BYTES)

static pthread_mutex_t model_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uintptr_t base;
static struct sim_block blocks[SIM_BLOCKS];

void sim_lock_model(void) {
    pthread_mutex_lock(&model_lock);
}

void sim_unlock_model(void) {
    pthread_mutex_unlock(&model_lock);
}

/* System V memory can be mapped many times, needs no descriptor and ignores file-size limits. */
void sim_arena_init(void) {
    const int views = sim_settings()->devices + 1;
    char *reserved = mmap(NULL, views * VIEW_BYTES + SIM_BLOCK_BYTES, PROT_NONE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    const int segment = shmget(IPC_PRIVATE, VIEW_BYTES, 0600 | SHM_NORESERVE);
    sim_require(reserved != MAP_FAILED && segment >= 0, "no address space for managed memory");
    char *start = reserved + (-(uintptr_t)reserved & (SIM_BLOCK_BYTES - 1));
    bool is_mapped = true;
    for (int view = 0; view < views; view++) {
        char *address = start + view * VIEW_BYTES;
        is_mapped = is_mapped && shmat(segment, address, SHM_REMAP) == address;
        shmctl(segment, IPC_RMID, NULL);
    }
    sim_require(is_mapped && mprotect(start, views * VIEW_BYTES, PROT_NONE) == 0,
                "managed memory cannot be mapped");
    madvise(start, views * VIEW_BYTES, MADV_DONTFORK);
    madvise(start, views * VIEW_BYTES, MADV_DONTDUMP);
    for (size_t i = 0; i < SIM_BLOCKS; i++)
        blocks[i].address = (uintptr_t)start + i * SIM_BLOCK_BYTES;
    base = (uintptr_t)start;
}

struct sim_block *sim_blocks(void) {
    return blocks;
}

struct sim_block *sim_block_at(uintptr_t address) {
    if (!base || address - base >= VIEW_BYTES)
        return NULL;
    struct sim_block *block = &blocks[(address - base) / SIM_BLOCK_BYTES];
    return block->allocations ? block : NULL;
}

uintptr_t sim_view_of(uintptr_t address, int processor) {
    return base && address - base < VIEW_BYTES ? address + processor * VIEW_BYTES : address;
}

int sim_viewer_of(uintptr_t address, uintptr_t *host_address) {
    const uintptr_t view = (address - base) / VIEW_BYTES;
    *host_address = address - view * VIEW_BYTES;
    return base && view <= (uintptr_t)sim_settings()->devices ? (int)view : SIM_NOWHERE;
}

void sim_block_init(struct sim_block *block, size_t bytes) {
    const size_t page_size = sim_settings()->page_size;
    block->page_count = (bytes + page_size - 1) / page_size;
    block->pages = sim_checked(calloc(block->page_count, sizeof *block->pages));
}

void sim_block_finish(struct sim_block *block) {
    uint8_t readers = 0;
    for (size_t i = 0; i < block->page_count; i++)
        readers |= block->pages[i].readable;
    for (int view = 0; view <= sim_settings()->devices; view++)
        if (readers & SIM_BIT(view))
            mprotect(SIM_POINTER(sim_view_of(block->address, view)), SIM_BLOCK_BYTES, PROT_NONE);
    free(block->pages);
    *block = (struct sim_block){.address = block->address};
}
