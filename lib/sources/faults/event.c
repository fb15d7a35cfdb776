#include "lib/sources/faults/event.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* A sample holds the requested registers in order of perf's numbers. */
#if defined(__aarch64__)
#define REGISTER_MASK UINT64_C(0x1ffffffff) /* x0 to x30, sp, pc */
enum { SAMPLED_REGISTERS = 33, SAMPLED_PC = 32 };

static size_t sampled_index(size_t dwarf_number) {
    return dwarf_number;
}
#else
#define REGISTER_MASK UINT64_C(0xff01ff) /* ax, bx, cx, dx, si, di, bp, sp, ip, r8 to r15 */
enum { SAMPLED_REGISTERS = 17, SAMPLED_PC = 8 };

static size_t sampled_index(size_t dwarf_number) {
    static const uint8_t indices[] = {0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16, 8};
    return indices[dwarf_number];
}
#endif

struct sample_head {
    uint32_t process, thread;
    uint64_t time, address, id;
    uint64_t abi, registers[SAMPLED_REGISTERS];
    uint64_t stack_size; /* followed by that many bytes, and then by how many of them are valid */
};

static int open_event(const struct perf_event_attr *attributes, pid_t thread, int cpu) {
    return (int)syscall(SYS_perf_event_open, attributes, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int um_fault_event_open(pid_t thread, int cpu, enum um_fault_kind kind,
                        const struct um_ring_plan *plan) {
#if !defined(__aarch64__) && !defined(__x86_64__)
    errno = EOPNOTSUPP;
    return -1;
#endif
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config =
            kind == UM_MAJOR_FAULT ? PERF_COUNT_SW_PAGE_FAULTS_MAJ : PERF_COUNT_SW_PAGE_FAULTS,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
                       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = REGISTER_MASK,
        .sample_stack_user = plan->stack_bytes,
        .disabled = 1,
        .inherit = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .watermark = 1,
        .wakeup_watermark = (uint32_t)(plan->data_bytes / 8),
    };
#ifdef PERF_ATTR_SIZE_VER7
    /* From Linux 5.13, the event can be inherited by threads only, and not by child processes. */
    struct perf_event_attr threads_only = attributes;
    threads_only.inherit_thread = 1;
    const int descriptor = open_event(&threads_only, thread, cpu);
    if (descriptor >= 0 || errno != EINVAL)
        return descriptor;
#endif
    return open_event(&attributes, thread, cpu);
}

bool um_fault_event_decode(const uint8_t *body, size_t length, struct um_raw_fault *fault) {
    struct sample_head head;
    if (length < sizeof head)
        return false;
    memcpy(&head, body, sizeof head);
    if (head.abi != PERF_SAMPLE_REGS_ABI_64)
        return false;
    uint64_t valid = 0;
    if (head.stack_size > 0 && head.stack_size + sizeof valid <= length - sizeof head)
        memcpy(&valid, body + sizeof head + head.stack_size, sizeof valid);
    *fault = (struct um_raw_fault){
        .time = head.time,
        .address = head.address,
        .event_id = head.id,
        .pc = head.registers[SAMPLED_PC],
        .process = head.process,
        .thread = head.thread,
        .stack_bytes = valid <= head.stack_size ? valid : 0,
        .stack = body + sizeof head,
    };
    for (size_t i = 0; i < UM_DWARF_REGISTERS; i++)
        fault->registers[i] = head.registers[sampled_index(i)];
    return true;
}

bool um_fault_event_may_be_fatal(void) {
    return prctl(PR_GET_SECCOMP) > 0;
}

const char *um_fault_event_refusal(int error) {
    switch (error) {
    case EACCES:
    case EPERM:
        return "perf_event_open was denied; kernel.perf_event_paranoid must be 2 or less, and a "
               "container's seccomp profile must allow the call";
    case ENOSYS:
    case ENOENT:
    case EOPNOTSUPP:
    case EINVAL:
        return "this kernel or sandbox offers no page-fault sampling; use one with "
               "CONFIG_PERF_EVENTS, whose seccomp profile allows perf_event_open";
    case EMFILE:
    case ENFILE:
        return "perf needs a descriptor for each CPU; raise `ulimit -n`";
    case ENOMEM:
        return "perf's buffers do not fit kernel.perf_event_mlock_kb; raise it, or give each rank "
               "its own CPUs (srun --cpus-per-task)";
    default:
        return "perf_event_open failed; `um-record --check` shows why";
    }
}
