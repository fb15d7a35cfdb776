/* libumprof-system.so: passes every allocation on to the allocator that the program would have
 * used, and reports the large ones. um-record loads it only to track malloc memory. */
#include "lib/session/allocator_entry.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HOOK __attribute__((visibility("default")))
#define THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local
#define CALLER __builtin_return_address(0)

/* clang-format off */
#define C_FUNCTIONS(F) F(malloc) F(calloc) F(realloc) F(free) F(posix_memalign) F(aligned_alloc) \
    F(memalign) F(valloc) F(pvalloc) F(mmap) F(munmap) F(mremap)

/* jemalloc's operators do not call malloc. All take at most three arguments, in integer registers,
 * so one prototype serves their sizes, alignments and nothrow tags. */
#define NEW_OPERATORS(F) F(_Znwm, false) F(_Znam, false)                                         \
    F(_ZnwmRKSt9nothrow_t, false) F(_ZnamRKSt9nothrow_t, false)                                  \
    F(_ZnwmSt11align_val_t, true) F(_ZnamSt11align_val_t, true)                                  \
    F(_ZnwmSt11align_val_tRKSt9nothrow_t, true) F(_ZnamSt11align_val_tRKSt9nothrow_t, true)
#define DELETE_OPERATORS(F) F(_ZdlPv) F(_ZdaPv) F(_ZdlPvm) F(_ZdaPvm)                            \
    F(_ZdlPvRKSt9nothrow_t) F(_ZdaPvRKSt9nothrow_t)                                              \
    F(_ZdlPvSt11align_val_t) F(_ZdaPvSt11align_val_t)                                            \
    F(_ZdlPvmSt11align_val_t) F(_ZdaPvmSt11align_val_t)                                          \
    F(_ZdlPvSt11align_val_tRKSt9nothrow_t) F(_ZdaPvSt11align_val_tRKSt9nothrow_t)
/* clang-format on */

typedef void *new_operator(size_t bytes, uintptr_t second, uintptr_t third);
typedef void delete_operator(void *block, uintptr_t second, uintptr_t third);

#define DECLARE_C(name) __typeof__(name) *(name);
#define DECLARE_NEW(name, is_aligned) new_operator *(name);
#define DECLARE_DELETE(name) delete_operator *(name);
static struct {
    C_FUNCTIONS(DECLARE_C)
    NEW_OPERATORS(DECLARE_NEW)
    DELETE_OPERATORS(DECLARE_DELETE)
} next;

enum { SMALLEST_MINIMUM = 4 << 10, FILTER_BITS = 14, BOOTSTRAP_BYTES = 32 << 10 };

static atomic_bool is_resolved, is_attached;
static atomic_size_t minimum = SMALLEST_MINIMUM;

/* Volatile, because glibc declares that dlsym never calls back into this file. */
static THREAD_LOCAL volatile bool is_resolving, is_reporting;

/* Counts tracked blocks by hash of address. A free that finds 0 here is passed on without a
 * lock. */
static atomic_uint filter[1 << FILTER_BITS];

/* Memory for dlsym, which may allocate while we use it to find the real allocator. */
static _Alignas(max_align_t) char bootstrap[BOOTSTRAP_BYTES];
static atomic_size_t bootstrap_used;

static void *bootstrap_allocate(size_t bytes) {
    if (bytes > BOOTSTRAP_BYTES)
        return NULL;
    const size_t rounded = (bytes / sizeof(max_align_t) + 1) * sizeof(max_align_t);
    const size_t offset = atomic_fetch_add(&bootstrap_used, rounded);
    return offset + rounded <= BOOTSTRAP_BYTES ? bootstrap + offset : NULL;
}

static bool is_bootstrap(const void *block) {
    return (uintptr_t)block - (uintptr_t)bootstrap < BOOTSTRAP_BYTES;
}

static bool resolve(void) {
    if (is_resolving)
        return false;
    is_resolving = true;
    const int host_errno = errno;
#define RESOLVE(name) next.name = dlsym(RTLD_NEXT, #name);
#define RESOLVE_NEW(name, is_aligned) RESOLVE(name)
    C_FUNCTIONS(RESOLVE)
    NEW_OPERATORS(RESOLVE_NEW)
    DELETE_OPERATORS(RESOLVE)
    dlerror();
    errno = host_errno;
    is_resolving = false;
    atomic_store_explicit(&is_resolved, true, memory_order_release);
    return true;
}

static inline bool is_ready(void) {
    return atomic_load_explicit(&is_resolved, memory_order_acquire) || resolve();
}

/* Whether a binary that the loader searches before ours defines the function. A program without PIE
 * that takes malloc's address only holds an undefined stub of that name, which does not count. */
static bool comes_before_us(const void *function) {
    Dl_info its, ours;
    const ElfW(Sym) *symbol = NULL;
    return dladdr1(function, &its, (void **)&symbol, RTLD_DL_SYMENT) && dladdr(&next, &ours) &&
           its.dli_fbase != ours.dli_fbase && symbol && symbol->st_shndx != SHN_UNDEF;
}

/* Other libraries' constructors can allocate before ours has run. */
static void attach(void) {
    if (!environ || atomic_exchange(&is_attached, true))
        return;
    const void *first = dlsym(RTLD_DEFAULT, "malloc");
    const bool sees_heap = !comes_before_us(first);
    minimum =
        umprof_system_attach(attach, sees_heap ? (const void *)next.malloc : first, sees_heap);
}

/* The collector's own allocations re-enter these hooks during a report, and are not reported. */
#define REPORT(statement)                 \
    do {                                  \
        if (!is_reporting) {              \
            is_reporting = true;          \
            const int host_errno = errno; \
            statement;                    \
            errno = host_errno;           \
            is_reporting = false;         \
        }                                 \
    } while (0)

__attribute__((constructor)) static void attach_at_start(void) {
    if (is_ready())
        REPORT(attach());
}

static inline atomic_uint *filter_slot(const void *block) {
    return &filter[(uintptr_t)block * UINT64_C(0x9e3779b97f4a7c15) >> (64 - FILTER_BITS)];
}

static void report_block(const void *block, size_t bytes, enum um_block kind, const void *caller) {
    attach();
    if (bytes >= minimum && umprof_system_allocated(block, bytes, kind, caller) &&
        kind == UM_BLOCK_HEAP)
        atomic_fetch_add(filter_slot(block), 1);
}

static inline void *allocated(void *block, size_t bytes, enum um_block kind, const void *caller) {
    if (bytes >= atomic_load_explicit(&minimum, memory_order_relaxed) && block)
        REPORT(report_block(block, bytes, kind, caller));
    return block;
}

static inline size_t releasing(const void *block) {
    size_t bytes = 0;
    if (block && atomic_load_explicit(filter_slot(block), memory_order_relaxed))
        REPORT(bytes = umprof_system_release(block));
    if (bytes)
        atomic_fetch_sub(filter_slot(block), 1);
    return bytes;
}

/* A block too small to report is passed on by a tail call, so the allocator sees its real
 * caller. */
#define PASS_ON(call, bytes)                                        \
    ((bytes) < atomic_load_explicit(&minimum, memory_order_relaxed) \
         ? next.call                                                \
         : allocated(next.call, bytes, UM_BLOCK_HEAP, CALLER))

HOOK void *malloc(size_t bytes) {
    if (!is_ready())
        return bootstrap_allocate(bytes);
    return PASS_ON(malloc(bytes), bytes);
}

HOOK void *calloc(size_t count, size_t size) {
    if (!is_ready())
        return bootstrap_allocate(count * size);
    return PASS_ON(calloc(count, size), count * size);
}

HOOK void free(void *block) {
    if (is_bootstrap(block) || !is_ready())
        return;
    releasing(block);
    next.free(block);
}

HOOK void *realloc(void *block, size_t bytes) {
    if (is_bootstrap(block) || !is_ready()) {
        void *moved = malloc(bytes);
        const size_t room = (uintptr_t)bootstrap + BOOTSTRAP_BYTES - (uintptr_t)block;
        return moved && is_bootstrap(block) ? memmove(moved, block, bytes < room ? bytes : room)
                                            : moved;
    }
    const size_t old_bytes = releasing(block);
    if (old_bytes == 0)
        return PASS_ON(realloc(block, bytes), bytes);
    void *moved = next.realloc(block, bytes);
    if (!moved && bytes > 0)
        allocated(block, old_bytes, UM_BLOCK_HEAP, CALLER);
    return allocated(moved, bytes, UM_BLOCK_HEAP, CALLER);
}

HOOK int posix_memalign(void **block, size_t alignment, size_t bytes) {
    if (!is_ready())
        return ENOMEM;
    if (bytes < minimum)
        return next.posix_memalign(block, alignment, bytes);
    const int error = next.posix_memalign(block, alignment, bytes);
    if (!error)
        allocated(*block, bytes, UM_BLOCK_HEAP, CALLER);
    return error;
}

#define FORWARD(call) (is_ready() ? PASS_ON(call, bytes) : NULL)

HOOK void *aligned_alloc(size_t alignment, size_t bytes) {
    return FORWARD(aligned_alloc(alignment, bytes));
}

HOOK void *memalign(size_t alignment, size_t bytes) {
    return FORWARD(memalign(alignment, bytes));
}

HOOK void *valloc(size_t bytes) {
    return FORWARD(valloc(bytes));
}

HOOK void *pvalloc(size_t bytes) {
    return FORWARD(pvalloc(bytes));
}

/* In a C program that loads C++ later, as Python does, there is no operator new to pass the call on
 * to. So we use malloc, and load the C++ library only if that fails, to call the new-handler and
 * throw. */
static void *new_without_library(const char *name, bool is_aligned, size_t bytes, uintptr_t second,
                                 uintptr_t third) {
    static const char *const libraries[] = {"libstdc++.so.6", "libc++.so.1"};
    const size_t at_least_one = bytes ? bytes : 1;
    void *block = is_aligned ? next.memalign(second, at_least_one) : next.malloc(at_least_one);
    for (size_t i = 0; !block && i < sizeof libraries / sizeof *libraries; i++) {
        void *library = dlopen(libraries[i], RTLD_LAZY);
        new_operator *real = library ? dlsym(library, name) : NULL;
        if (real)
            return real(bytes, second, third);
    }
    return block;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): it defines a function */
#define DEFINE_NEW(name, is_aligned)                                                \
    HOOK void *name(size_t bytes, uintptr_t second, uintptr_t third) {              \
        if (is_ready() && next.name)                                                \
            return PASS_ON(name(bytes, second, third), bytes);                      \
        void *block = new_without_library(#name, is_aligned, bytes, second, third); \
        return allocated(block, bytes, UM_BLOCK_HEAP, CALLER);                      \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
NEW_OPERATORS(DEFINE_NEW)

#define DEFINE_DELETE(name)                                          \
    HOOK void name(void *block, uintptr_t second, uintptr_t third) { \
        if (!is_ready() || !next.name) {                             \
            free(block);                                             \
            return;                                                  \
        }                                                            \
        releasing(block);                                            \
        next.name(block, second, third);                             \
    }
DELETE_OPERATORS(DEFINE_DELETE)

static void unmapping(const void *address, size_t bytes, const void *caller) {
    if (is_attached)
        REPORT(umprof_system_unmap(address, bytes, caller));
}

HOOK void *mmap(void *address, size_t bytes, int protection, int flags, int file, off_t offset) {
    if (!is_ready())
        return (void *)syscall(SYS_mmap, address, bytes, protection, flags, file, offset);
    void *block = next.mmap(address, bytes, protection, flags, file, offset);
    if (block == MAP_FAILED)
        return block;
    if (flags & MAP_FIXED)
        unmapping(block, bytes, CALLER);
    const bool is_data = (flags & MAP_ANONYMOUS) && (protection & PROT_WRITE) &&
                         !(protection & PROT_EXEC) && !(flags & (MAP_STACK | MAP_GROWSDOWN));
    return is_data ? allocated(block, bytes, UM_BLOCK_MAPPED, CALLER) : block;
}

HOOK __typeof__(mmap) mmap64 __attribute__((alias("mmap")));

HOOK int munmap(void *address, size_t bytes) {
    if (!is_ready())
        return (int)syscall(SYS_munmap, address, bytes);
    unmapping(address, bytes, CALLER);
    return next.munmap(address, bytes);
}

HOOK void *mremap(void *address, size_t old_bytes, size_t bytes, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    void *target = flags & MREMAP_FIXED ? va_arg(arguments, void *) : NULL;
    va_end(arguments);
    if (!is_ready())
        return MAP_FAILED;
    unmapping(address, old_bytes, CALLER);
    void *block = next.mremap(address, old_bytes, bytes, flags, target);
    if (block == MAP_FAILED) {
        allocated(address, old_bytes, UM_BLOCK_REMAPPED, CALLER);
        return block;
    }
    if (target)
        unmapping(block, bytes, CALLER);
    return allocated(block, bytes, UM_BLOCK_REMAPPED, CALLER);
}
