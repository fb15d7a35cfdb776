#include "lib/sources/system/blocks.h"

#include "lib/base/clock.h"
#include "lib/config/job.h"
#include "lib/record/live_arrays.h"
#include "lib/record/meta.h"
#include "lib/record/small_blocks.h"
#include "lib/sources/system/block_owner.h"
#include "lib/sources/system/page_locations.h"
#include "lib/stacks/stacks.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_bool has_hooks;
static bool hooks_see_heap, has_sanitizer;
static _Atomic uint64_t minimum = UINT64_MAX;

static uint64_t page_size(void) {
    return (uint64_t)sysconf(_SC_PAGESIZE);
}

/* um_enter fails for a piece, which is reported from inside the collector already. Blocks are
 * reported from outside. */
static void emit(const struct um_event *event) {
    struct um_thread *entered = um_enter();
    if (um_is_recording() && um_this_thread) {
        um_live_arrays_observe(event);
        um_emit(um_this_thread, event);
    }
    if (entered)
        um_leave(entered);
}

static void log_allocation(const struct um_watched *range, const struct um_origin_call *call) {
    if (!um_is_recording())
        return;
    emit(&(struct um_event){.time = call->time,
                            .type = UM_EVENT_ALLOCATE,
                            .allocate = {.thread = call->thread,
                                         .address = range->address,
                                         .bytes = range->bytes,
                                         .serial = range->serial,
                                         .stack = um_stack_id(call->pcs, call->depth, false),
                                         .kind = UM_MEMORY_SYSTEM}});
}

static uint32_t own_thread(void) {
    return (uint32_t)syscall(SYS_gettid);
}

static bool track(uint64_t address, uint64_t bytes, enum um_watch_kind kind,
                  struct um_origin_call *call) {
    struct um_watched range = {.address = address, .bytes = bytes, .kind = kind};
    call->thread = own_thread();
    const enum um_watch_result result = um_watch(&range, call);
    if (result == UM_WATCH_TO_LOG)
        log_allocation(&range, call);
    return result != UM_WATCH_REFUSED;
}

static bool untrack(const struct um_watched *range) {
    const enum um_watch_result result = um_unwatch(range->address, range->serial);
    if (result == UM_WATCH_TO_LOG && range->kind != UM_WATCH_KIND_CUDA)
        emit(&(struct um_event){
            .time = um_now(),
            .type = UM_EVENT_FREE,
            .free = {.thread = own_thread(), .address = range->address, .serial = range->serial}});
    return result != UM_WATCH_REFUSED;
}

void um_blocks_evict(uint64_t address, uint64_t bytes) {
    struct um_watched range;
    while (um_watched_find(address, bytes, &range, NULL))
        untrack(&range);
}

static void set_minimum(void) {
    minimum =
        um_options.system_memory_min > page_size() ? um_options.system_memory_min : page_size();
}

/* Nothing is tracked under a sanitizer, since our hooks would change who calls malloc and who holds
 * a block's address. A weak symbol detects one: a failing dlsym allocates, and we may be inside the
 * allocator. */
extern size_t sanitizer_function(const void *block) __asm__("__sanitizer_get_allocated_size")
    __attribute__((weak, visibility("default")));

size_t um_blocks_attach(const void *hook, const void *allocator, bool sees_heap) {
    um_options_load();
    has_sanitizer = sanitizer_function != NULL;
    if (has_sanitizer || um_options.no_system_memory ||
        !um_options_select_rank(&um_options, um_job_read().rank))
        return SIZE_MAX;
    um_block_owner_init(hook, allocator);
    hooks_see_heap = sees_heap;
    set_minimum();
    has_hooks = true;
    return minimum < UM_SMALL_BLOCK_MIN ? minimum : UM_SMALL_BLOCK_MIN;
}

static bool track_block(uint64_t address, uint64_t bytes, enum um_block kind, const void *caller) {
    struct um_origin_call call;
    if (!um_take_program_stack(caller, &call) ||
        (kind == UM_BLOCK_REMAPPED && !um_is_plain_memory("", address)))
        return false;
    um_blocks_evict(address, bytes);
    call.time = um_now();
    return track(address, bytes, kind == UM_BLOCK_HEAP ? UM_WATCH_KIND_HEAP : UM_WATCH_KIND_MAPPING,
                 &call);
}

bool um_blocks_allocated(const void *block, size_t bytes, enum um_block kind, const void *caller) {
    const uint64_t address = (uintptr_t)block;
    if (bytes < minimum && kind == UM_BLOCK_HEAP)
        um_small_blocks_add(address, bytes);
    if (bytes < minimum || !has_hooks || (kind != UM_BLOCK_HEAP && um_is_internal_caller(caller)) ||
        um_is_inside())
        return false;
    /* Skip a block that malloc has just reported on behalf of operator new. */
    struct um_watched known;
    if (kind == UM_BLOCK_HEAP && um_watched_find(address, 1, &known, NULL) &&
        known.kind == UM_WATCH_KIND_HEAP && known.address == address && known.bytes >= bytes &&
        known.bytes - bytes < page_size())
        return false;
    const struct um_host_state host = um_host_save(); /* malloc is no cancellation point */
    const bool is_tracked = track_block(address, bytes, kind, caller);
    um_host_restore(host);
    return is_tracked;
}

static uint64_t release(uint64_t address, enum um_watch_kind kind) {
    struct um_watched range;
    const bool is_tracked =
        um_watched_find(address, 1, &range, NULL) && range.address == address && range.kind == kind;
    return is_tracked && untrack(&range) ? range.bytes : 0;
}

size_t um_blocks_release(const void *block) {
    return release((uintptr_t)block, UM_WATCH_KIND_HEAP);
}

/* If only a part of a mapping is unmapped, what remains on each side is tracked as a new allocation
 * with the same stack. */
void um_blocks_unmap(const void *address, size_t bytes, const void *caller) {
    const uint64_t start = (uintptr_t)address;
    const uint64_t end = start + (bytes + page_size() - 1) / page_size() * page_size();
    if (!has_hooks || um_is_internal_caller(caller) || start % page_size() != 0 || end <= start ||
        um_is_inside())
        return;
    struct um_watched range;
    struct um_origin_call call;
    while (um_watched_find(start, end - start, &range, &call) && range.kind != UM_WATCH_KIND_CUDA) {
        if (!untrack(&range) || range.kind != UM_WATCH_KIND_MAPPING)
            continue;
        const uint64_t range_end = range.address + range.bytes;
        call.time = um_now();
        if (start > range.address && start - range.address >= minimum)
            track(range.address, start - range.address, UM_WATCH_KIND_MAPPING, &call);
        if (range_end > end && range_end - end >= minimum)
            track(end, range_end - end, UM_WATCH_KIND_MAPPING, &call);
    }
}

static enum um_watch_kind kind_of(enum um_piece_source source) {
    return source == UM_PIECE_KOKKOS ? UM_WATCH_KIND_VIEW : UM_WATCH_KIND_REGION;
}

void um_blocks_piece_begin(const struct um_piece *piece, uint64_t time) {
    struct um_watched known;
    if (piece->bytes < minimum || um_watched_find(piece->address, piece->bytes, &known, NULL) ||
        !um_is_plain_memory("", piece->address))
        return;
    struct um_origin_call call = {.time = time};
    um_take_program_stack(NULL, &call);
    track(piece->address, piece->bytes, kind_of(piece->source), &call);
}

void um_blocks_piece_end(const struct um_piece_end *piece) {
    if (minimum != UINT64_MAX && piece->source != UM_PIECE_PINNED)
        release(piece->address, kind_of(piece->source));
}

bool um_blocks_are_tracked(void) {
    return has_hooks || um_options.system_memory;
}

void um_blocks_start(void) {
    set_minimum();
    if (has_sanitizer) {
        um_note_and_warn(UM_NOTE_NOT_RECORDED,
                         "malloc, new and mmap were not tracked, as that would change the verdict "
                         "of the program's sanitizer; build it without -fsanitize");
    } else if (!has_hooks) {
        um_note_and_warn(UM_NOTE_NOT_RECORDED,
                         "malloc, new and mmap were not tracked: libumprof-system.so is not in "
                         "LD_PRELOAD; start the program with `um-record --system-memory`");
    } else if (!hooks_see_heap) {
        const char *const text = "malloc was not tracked: the program's allocator comes before "
                                 "libumprof-system.so; link it as a shared library, and put "
                                 "libumprof-system.so first in LD_PRELOAD";
        um_note(UM_NOTE_NOT_RECORDED, "%s", text);
        if (um_options.system_memory)
            um_warn("%s", text);
    }
    const bool sees_malloc = !has_sanitizer && has_hooks && hooks_see_heap;
    um_coverage(0, UM_FEATURE_SYSTEM_MEMORY | (sees_malloc ? 0 : UM_FEATURE_UNHOOKED_MALLOC));
    um_watched_begin_log(log_allocation);
}
