#include "tests/sim/driver/model.h"

#include <errno.h>
#include <signal.h>
#include <ucontext.h>

static struct sigaction previous;

#if defined(__x86_64__)
static uintptr_t pc_of(const ucontext_t *context) {
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

static bool is_write(const ucontext_t *context) {
    return context->uc_mcontext.gregs[REG_ERR] & 2;
}
#elif defined(__aarch64__)
static uintptr_t pc_of(const ucontext_t *context) {
    return context->uc_mcontext.pc;
}

/* Decodes the instruction, since emulators leave the fault syndrome out of the signal frame. */
static bool is_write(const ucontext_t *context) {
    const uint32_t code = *(const uint32_t *)SIM_POINTER(pc_of(context));
    if ((code & 0x1e000000) == 0x04000000) /* SVE */
        return code >> 29 == 7;
    if ((code & 0x0a000000) != 0x08000000) /* not a load or store: DC ZVA */
        return true;
    if ((code & 0x3b200c00) == 0x38200000 || (code & 0x3f200000) == 0x08200000) /* atomics */
        return true;
    if ((code & 0x3c000000) == 0x38000000) /* one integer register: two bits tell the kind */
        return (code & 0x00c00000) == 0;
    return (code & 0x00400000) == 0;
}
#else
#error "The simulated GPU runs on x86-64 and aarch64."
#endif

static void on_fault(int signal_number, siginfo_t *info, void *context) {
    const int saved_errno = errno;
    uintptr_t address;
    const int processor = info->si_code == SEGV_ACCERR
                              ? sim_viewer_of((uintptr_t)info->si_addr, &address)
                              : SIM_NOWHERE;
    if (processor == SIM_NOWHERE ||
        !sim_serve_fault(address, processor, is_write(context), pc_of(context))) {
        /* A real crash: the instruction runs again and meets the program's own handler. */
        sigaction(signal_number, &previous, NULL);
        if (info->si_code <= 0)
            raise(signal_number);
    }
    errno = saved_errno;
}

void sim_trap_init(void) {
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask);
    sigaction(SIGSEGV, &action, &previous);
}
