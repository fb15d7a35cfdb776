#include "lib/stacks/unwind.h"

#include "lib/base/descriptor.h"
#include "lib/base/fork_gate.h"
#include "lib/base/host.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <unwind.h>

#define LIBUNWIND "libunwind.so.8"

/* Before 1.8.2, libunwind stops at aarch64's signed return addresses, and a loaded copy does not
 * tell its version. */
#ifdef __x86_64__
enum { IS_LIBUNWIND_SAFE = true };
#else
enum { IS_LIBUNWIND_SAFE = false };
#endif

typedef int backtrace_function(void **pcs, int capacity);

static backtrace_function *_Atomic libunwind_backtrace;
static atomic_bool is_distrusted;

/* libunwind tests addresses by writing them to a pipe. If the host closed that and opened files,
 * it would read and write those. */
static struct um_descriptor libunwind_pipe[2];

/* libunwind takes 256 KiB in each thread that calls it. So only SEATS threads at a time may use it,
 * and only after they have walked often. The others use libgcc. */
enum { SEATS = 4, WALKS_FOR_A_SEAT = 64 };
static atomic_uint seats_taken;
static pthread_key_t seat_key;

struct walk {
    uint64_t *pcs;
    struct um_slots *slots;
    uintptr_t *stack_pointers;
    size_t count, capacity;
    uintptr_t callee_frame_pointer, callee_stack_pointer;
    const uint64_t *callee_frame_pointer_slot;
};

/* For each architecture, saved_slots finds where the callee saved this frame's return address and
 * frame pointer. */
#if defined(__x86_64__)
enum { FRAME_POINTER = 6, SAVED_WORDS_MAX = 16 };

__attribute__((no_sanitize("address", "thread"))) static struct um_slots
saved_slots(const struct walk *walk, uintptr_t stack_pointer, uintptr_t frame_pointer) {
    const uint64_t *const top = (const uint64_t *)stack_pointer - 1;
    if (frame_pointer == walk->callee_frame_pointer || walk->count == 0)
        return (struct um_slots){top, walk->callee_frame_pointer_slot};
    for (const uint64_t *slot = top - 1;
         slot > top - SAVED_WORDS_MAX && (uintptr_t)slot >= walk->callee_stack_pointer; slot--) {
        if (*slot == frame_pointer)
            return (struct um_slots){top, slot};
    }
    return (struct um_slots){top, NULL};
}
#elif defined(__aarch64__)
enum { FRAME_POINTER = 29 }; /* it points at the saved x29, and x30 follows */

static struct um_slots saved_slots(const struct walk *walk, uintptr_t stack_pointer,
                                   uintptr_t frame_pointer) {
    (void)frame_pointer;
    const uintptr_t record = walk->callee_frame_pointer;
    if (!record || record < walk->callee_stack_pointer || record % 8 != 0 ||
        record >= stack_pointer || record + 16 > stack_pointer)
        return (struct um_slots){0};
    return (struct um_slots){(const uint64_t *)record + 1, (const uint64_t *)record};
}
#else
enum { FRAME_POINTER = 0 };
#define saved_slots(walk, stack_pointer, frame_pointer) ((struct um_slots){0})
#endif

/* libgcc's "CFA" is the frame's own stack pointer at the call. */
static struct um_slots slots_of(struct _Unwind_Context *context, struct walk *walk) {
    const uintptr_t stack_pointer = _Unwind_GetCFA(context);
    const uintptr_t frame_pointer = _Unwind_GetGR(context, FRAME_POINTER);
    const struct um_slots saved = saved_slots(walk, stack_pointer, frame_pointer);
    const bool may_vary = walk->callee_frame_pointer > walk->callee_stack_pointer &&
                          walk->callee_frame_pointer < stack_pointer;
    const uint64_t *const anchor = may_vary ? walk->callee_frame_pointer_slot : NULL;
    walk->callee_frame_pointer = frame_pointer;
    walk->callee_stack_pointer = stack_pointer;
    walk->callee_frame_pointer_slot = saved.frame_pointer;
    return (struct um_slots){may_vary && !anchor ? NULL : saved.pc, anchor};
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument) {
    struct walk *const walk = argument;
    int is_interrupted = 0;
    const uint64_t pc = um_strip_pc(_Unwind_GetIPInfo(context, &is_interrupted));
    if (pc == 0 || walk->count == walk->capacity)
        return _URC_END_OF_STACK;
    if (walk->slots)
        walk->slots[walk->count] = is_interrupted ? (struct um_slots){0} : slots_of(context, walk);
    if (walk->stack_pointers)
        walk->stack_pointers[walk->count] = _Unwind_GetCFA(context);
    walk->pcs[walk->count++] = pc;
    return _URC_NO_REASON;
}

static size_t walk_with_libgcc(struct walk *walk) {
    um_forks_hold();
    _Unwind_Backtrace(add_frame, walk);
    um_forks_release();
    return walk->count;
}

// NOLINTNEXTLINE(readability-non-const-parameter): add_frame writes to pcs
size_t um_unwind_with_slots(uint64_t *pcs, struct um_slots *slots, size_t capacity) {
    return walk_with_libgcc(&(struct walk){.pcs = pcs, .slots = slots, .capacity = capacity});
}

// NOLINTNEXTLINE(readability-non-const-parameter): add_frame writes to both
size_t um_unwind_with_stack_pointers(uint64_t *pcs, uintptr_t *stack_pointers, size_t capacity) {
    return walk_with_libgcc(
        &(struct walk){.pcs = pcs, .stack_pointers = stack_pointers, .capacity = capacity});
}

static void leave_seat(void *unused) {
    (void)unused;
    seats_taken--;
}

static bool has_seat(void) {
    static _Thread_local unsigned walks;
    if (pthread_getspecific(seat_key))
        return true;
    if (++walks < WALKS_FOR_A_SEAT)
        return false;
    walks = 0;
    if (seats_taken++ < SEATS && pthread_setspecific(seat_key, &seat_key) == 0)
        return true;
    seats_taken--;
    return false;
}

size_t um_unwind(uint64_t *pcs, size_t capacity) {
    backtrace_function *const backtrace = is_distrusted ? NULL : libunwind_backtrace;
    if (!backtrace || !has_seat())
        return um_unwind_with_slots(pcs, NULL, capacity);
    if (!um_descriptor_is_intact(&libunwind_pipe[0]) ||
        !um_descriptor_is_intact(&libunwind_pipe[1])) {
        is_distrusted = true;
        return um_unwind_with_slots(pcs, NULL, capacity);
    }
    const struct um_host_state host = um_host_save();
    um_forks_hold();
    const int count = backtrace((void **)pcs, (int)capacity);
    um_forks_release();
    um_host_restore(host);
    return count > 0 ? (size_t)count : 0;
}

/* The two lowest free descriptors, which the next pipe will get. */
static bool find_free_pair(int source, int numbers[2]) {
    numbers[0] = fcntl(source, F_DUPFD_CLOEXEC, 0);
    numbers[1] = fcntl(source, F_DUPFD_CLOEXEC, 0);
    for (size_t i = 0; i < 2; i++) {
        if (numbers[i] >= 0)
            close(numbers[i]);
    }
    return numbers[1] >= 0;
}

static bool open_its_pipe(backtrace_function *backtrace, int source) {
    int numbers[2];
    if (!find_free_pair(source, numbers))
        return false;
    void *pcs[4];
    um_forks_hold();
    backtrace(pcs, sizeof pcs / sizeof *pcs);
    um_forks_release();
    libunwind_pipe[0] = um_descriptor_identify(numbers[0]);
    libunwind_pipe[1] = um_descriptor_identify(numbers[1]);
    struct stat status;
    return fstat(numbers[0], &status) == 0 && S_ISFIFO(status.st_mode) &&
           libunwind_pipe[0].inode == libunwind_pipe[1].inode;
}

/* The pipe takes the lowest free descriptors, so we hold the low ones while it is made. */
static bool open_its_pipe_high(backtrace_function *backtrace) {
    const int floor = um_descriptor_floor();
    int *const held = malloc((floor + 1) * sizeof *held);
    if (!held)
        return false;
    int count = 0;
    const struct um_descriptor first = um_descriptor_identify(open("/", O_PATH | O_CLOEXEC));
    for (int number = first.number; number >= 0;) {
        held[count++] = number;
        number = number < floor && count <= floor ? fcntl(held[0], F_DUPFD_CLOEXEC, 0) : -1;
    }
    const bool is_open = count > 0 && held[count - 1] >= floor && open_its_pipe(backtrace, held[0]);
    for (struct um_descriptor copy = first; count > 0; um_descriptor_close(&copy))
        copy.number = held[--count];
    free(held);
    return is_open;
}

static bool can_use_libunwind(void) {
    /* If libunwind is loaded already, its pipe may exist at descriptors that we do not know. Under
     * ThreadSanitizer, its clean-up at a thread's end crashes. */
    return IS_LIBUNWIND_SAFE && !dlopen(LIBUNWIND, RTLD_LAZY | RTLD_NOLOAD) &&
           !dlsym(RTLD_DEFAULT, "__tsan_init");
}

void um_unwind_init(void) {
    /* In the global scope, its _Unwind_* functions would break the host's exceptions. */
    void *const library = can_use_libunwind() ? dlopen(LIBUNWIND, RTLD_NOW | RTLD_LOCAL) : NULL;
    backtrace_function *const backtrace = library ? dlsym(library, "unw_backtrace") : NULL;
    if (backtrace && pthread_key_create(&seat_key, leave_seat) == 0 &&
        open_its_pipe_high(backtrace))
        libunwind_backtrace = backtrace;
    dlerror();
}

void um_unwind_distrust_libunwind(void) {
    is_distrusted = true;
}
