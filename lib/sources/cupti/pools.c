#include "lib/sources/cupti/pools.h"

#include "lib/base/table.h"
#include "lib/record/meta.h"
#include "lib/record/string_ids.h"

enum { RELEASED_MAX = 256, CLAIMS_MAX = 1 << 18 };

struct holders {
    uint64_t address;
    /* Contexts that have reported the __managed__ variable; can go below 0, as records come in any
     * order. */
    int64_t count;
};

struct pool {
    uint64_t handle;
    enum um_pool_kind kind;
};

struct released {
    struct um_allocation allocation;
    uint64_t queue, number;
    const void *context; /* that of the queue */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct um_table pools = {.entry_size = sizeof(struct pool)};
static struct um_table claims = {.entry_size = sizeof(uint64_t)};
static bool has_claim_without_id;
static struct um_table reported = {.entry_size = sizeof(struct holders)};
static struct released released[RELEASED_MAX];
static atomic_size_t released_count;
static _Atomic uint64_t last_release;

static bool remove_key(struct um_table *table, uint64_t key) {
    void *const entry = um_table_find(table, key);
    if (entry)
        um_table_remove(table, entry);
    return entry;
}

void um_pools_set_kind(CUmemoryPool pool, enum um_pool_kind kind) {
    pthread_mutex_lock(&lock);
    struct pool *const entry = kind == UM_POOL_DEVICE ? NULL : um_table_put(&pools, (uint64_t)pool);
    if (entry)
        entry->kind = kind;
    else
        remove_key(&pools, (uint64_t)pool);
    pthread_mutex_unlock(&lock);
}

enum um_pool_kind um_pools_kind_of(CUmemoryPool pool) {
    pthread_mutex_lock(&lock);
    const struct pool *const entry = um_table_find(&pools, (uint64_t)pool);
    const enum um_pool_kind kind = entry ? entry->kind : UM_POOL_DEVICE;
    pthread_mutex_unlock(&lock);
    return kind;
}

void um_pools_claim(uint32_t correlation) {
    pthread_mutex_lock(&lock);
    if (claims.count >= CLAIMS_MAX) /* no records ever come to remove the claims */
        um_table_finish(&claims);
    if (correlation)
        um_table_put(&claims, correlation);
    else
        has_claim_without_id = true;
    pthread_mutex_unlock(&lock);
}

/* Whether a callback has logged this call already. Records without ids cannot be told apart, so one
 * claim without an id covers them all. */
static bool take_claim(uint32_t correlation) {
    return correlation ? remove_key(&claims, correlation) : has_claim_without_id;
}

/* Whether the record starts or ends a lifetime that no callback has told of. */
static bool is_news(const CUpti_ActivityMemory3 *record, bool is_static, bool is_allocation) {
    if (!is_static && (take_claim(record->correlationId) ||
                       record->memoryKind != CUPTI_ACTIVITY_MEMORY_KIND_MANAGED))
        return false;
    if (!is_static)
        return true;
    struct holders *const holders = um_table_put(&reported, record->address);
    return holders && (is_allocation ? holders->count++ : --holders->count) <= 0;
}

void um_pools_take_record(struct um_thread *thread, const CUpti_ActivityMemory3 *record) {
    const bool is_static = record->memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC;
    const bool is_allocation =
        record->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION;
    if (!is_static && !record->isAsync)
        return;
    pthread_mutex_lock(&lock);
    const bool is_new = is_news(record, is_static, is_allocation);
    pthread_mutex_unlock(&lock);
    if (is_new && is_allocation)
        UM_EMIT_MEMORY(thread, record->timestamp, ALLOCATE, allocate, .address = record->address,
                       .bytes = record->bytes,
                       .kind = is_static ? UM_MEMORY_STATIC : UM_MEMORY_MANAGED,
                       .name = is_static ? um_string_id(record->name) : 0, .is_pooled = !is_static);
    else if (is_new)
        UM_EMIT_MEMORY(thread, record->timestamp, FREE, free, .address = record->address);
}

struct selection {
    struct um_wait wait;
    uint64_t start, end;
};

static bool covers(struct um_wait wait, const struct released *release) {
    return (!wait.queue || wait.queue == release->queue) &&
           (!wait.context || wait.context == release->context) &&
           (!wait.first_missed || release->number < wait.first_missed);
}

static bool take_released(struct selection selection, struct um_allocation *taken) {
    pthread_mutex_lock(&lock);
    const size_t count = released_count;
    size_t i = 0;
    for (; i < count; i++) {
        *taken = released[i].allocation;
        if (covers(selection.wait, &released[i]) && taken->address < selection.end &&
            taken->address + taken->bytes > selection.start)
            break;
    }
    if (i < count)
        memmove(released + i, released + i + 1, (--released_count - i) * sizeof *released);
    pthread_mutex_unlock(&lock);
    return i < count;
}

static void end_selected(struct um_thread *thread, struct selection selection, uint64_t time) {
    struct um_allocation allocation;
    while (released_count > 0 && take_released(selection, &allocation))
        um_allocation_end(thread, &allocation, time);
}

void um_pools_end_released(struct um_thread *thread, struct um_wait wait, uint64_t time) {
    end_selected(thread, (struct selection){wait, 0, UINT64_MAX}, time);
}

void um_pools_end_overlapped(struct um_thread *thread, uint64_t address, uint64_t bytes,
                             uint64_t time) {
    end_selected(thread, (struct selection){.start = address, .end = address + bytes}, time);
}

void um_pools_forget_queue(uint64_t queue) {
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < released_count; i++)
        if (released[i].queue == queue)
            released[i].queue = 0;
    pthread_mutex_unlock(&lock);
}

uint64_t um_pools_releases_so_far(void) {
    return last_release;
}

void um_pools_release(struct um_thread *thread, const struct um_allocation *allocation,
                      uint64_t queue, const void *context, uint64_t time) {
    pthread_mutex_lock(&lock);
    const struct um_allocation oldest = released[0].allocation;
    const bool is_full = released_count == RELEASED_MAX;
    if (is_full)
        memmove(released, released + 1, --released_count * sizeof *released);
    released[released_count++] = (struct released){*allocation, queue, ++last_release, context};
    pthread_mutex_unlock(&lock);
    if (!is_full)
        return;
    static struct um_limit_note note;
    um_note_limit(&note,
                  "More than 256 calls of cudaFreeAsync were pending, so the oldest allocations "
                  "ended early, and their last traffic may be unattributed.");
    um_allocation_end(thread, &oldest, time);
}
