/* Takes samples with a signal handler, so that this also runs under emulators, which lack perf. */
#include "lib/sources/faults/unwinder.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <cmocka.h>

enum { LEVELS = 20, DEPTH_MAX = 64 };

static struct um_raw_fault fault;
static uint8_t stack_copy[UM_STACK_COPY_MAX];
static volatile char *page;
static size_t page_size;
static uintptr_t stack_top;
static uint64_t return_addresses[LEVELS];

static void take_registers(const mcontext_t *machine) {
#if defined(__aarch64__)
    for (size_t i = 0; i < UM_DWARF_SP; i++)
        fault.registers[i] = machine->regs[i];
    fault.registers[UM_DWARF_SP] = machine->sp;
    fault.pc = machine->pc;
#else
    static const int numbers[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                  REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                  REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (size_t i = 0; i < UM_DWARF_REGISTERS; i++)
        fault.registers[i] = (uint64_t)machine->gregs[numbers[i]];
    fault.pc = (uint64_t)machine->gregs[REG_RIP];
#endif
}

__attribute__((no_sanitize_address)) static void on_fault(int number, siginfo_t *info,
                                                          void *context) {
    (void)number, (void)info;
    take_registers(&((ucontext_t *)context)->uc_mcontext);
    const volatile uint8_t *stack = (const uint8_t *)fault.registers[UM_DWARF_SP];
    for (fault.stack_bytes = 0;
         fault.stack_bytes < stack_top - (uintptr_t)stack && fault.stack_bytes < sizeof stack_copy;
         fault.stack_bytes++)
        stack_copy[fault.stack_bytes] = stack[fault.stack_bytes];
    mprotect((void *)page, page_size, PROT_READ | PROT_WRITE);
}

__attribute__((noinline)) static void descend(int level) {
    return_addresses[level] = (uintptr_t)__builtin_return_address(0);
    if (level == 0)
        *page = 1;
    else
        descend(level - 1);
    __asm__ volatile("" ::: "memory");
}

static int take_sample(void **state) {
    (void)state;
    page_size = (size_t)sysconf(_SC_PAGESIZE);
    page = mmap(NULL, page_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    stack_top = (uintptr_t)__builtin_frame_address(0);
    struct sigaction before;
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO},
              &before);
    descend(LEVELS - 1);
    sigaction(SIGSEGV, &before, NULL);
    fault.stack = stack_copy;
    fault.thread = (uint32_t)getpid();
    const bool is_loaded = um_fault_unwinder_load();
    um_fault_unwinder_refresh();
    return is_loaded ? 0 : -1;
}

static void every_frame_is_found(void **state) {
    (void)state;
    uint64_t pcs[DEPTH_MAX];
    assert_true(um_fault_unwind(&fault, pcs, DEPTH_MAX) > LEVELS);
    assert_int_equal(pcs[0], fault.pc);
    assert_memory_equal(pcs + 1, return_addresses, sizeof return_addresses);
    assert_int_equal(um_fault_unwind(&fault, pcs, 3), 3);
}

static void a_short_copy_gives_only_right_frames(void **state) {
    (void)state;
    struct um_raw_fault cut = fault;
    for (cut.stack_bytes = 0; cut.stack_bytes < LEVELS * sizeof(void *); cut.stack_bytes += 4) {
        uint64_t pcs[DEPTH_MAX];
        const size_t depth = um_fault_unwind(&cut, pcs, DEPTH_MAX);
        assert_in_range(depth, 1, LEVELS);
        assert_memory_equal(pcs + 1, return_addresses, (depth - 1) * sizeof *pcs);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_frame_is_found),
        cmocka_unit_test(a_short_copy_gives_only_right_frames),
    };
    return cmocka_run_group_tests(tests, take_sample, NULL);
}
