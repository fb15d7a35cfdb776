/* The kernel's page-fault event: how it is opened, and what a sample holds. */
#ifndef UM_FAULTS_EVENT_H
#define UM_FAULTS_EVENT_H

#include "lib/sources/faults/ring_plan.h"

#include <stddef.h>
#include <sys/types.h>

/* UM_DWARF_LINK is the register, apart from the stack pointer, that can lead to the caller. */
#if defined(__aarch64__)
enum { UM_DWARF_REGISTERS = 32, UM_DWARF_SP = 31, UM_DWARF_LINK = 30 };
#else
enum { UM_DWARF_REGISTERS = 17, UM_DWARF_SP = 7, UM_DWARF_LINK = 6 };
#endif

struct um_raw_fault {
    uint64_t time; /* CLOCK_MONOTONIC */
    uint64_t address;
    uint64_t event_id;
    uint64_t pc;
    uint32_t process;
    uint32_t thread;
    uint64_t registers[UM_DWARF_REGISTERS];
    size_t stack_bytes;
    const uint8_t *stack; /* a copy, from the stack pointer up */
};

/* A major fault is one that had to fetch its page. NVIDIA's driver counts those that migrate. */
enum um_fault_kind { UM_ANY_FAULT, UM_MAJOR_FAULT };

/* Samples a thread, and those that it makes later, while they run on one CPU. The event starts
 * disabled. Returns a descriptor, or -1 with errno set. */
int um_fault_event_open(pid_t thread, int cpu, enum um_fault_kind kind,
                        const struct um_ring_plan *plan);

/* Decodes the body of a sample record; `fault->stack` points into it. */
bool um_fault_event_decode(const uint8_t *body, size_t length, struct um_raw_fault *fault);

/* Whether any seccomp filter is in force. It might kill the process for calling perf_event_open, as
 * systemd's do, and there is no way to ask it first. */
bool um_fault_event_may_be_fatal(void);

/* The cause of a refusal with this errno, and its remedy. */
const char *um_fault_event_refusal(int error);

#endif
