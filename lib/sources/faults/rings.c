#include "lib/sources/faults/rings.h"

#include "lib/base/descriptor_table.h"
#include "lib/base/system_files.h"

#include <errno.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CPUS_MAX = 4096, RECORD_MAX = UM_STACK_COPY_MAX + 1024, LISTINGS_MAX = 4 };

/* Limits for the default sampling, as each event takes kernel memory and time to open. Steady
 * events stay open for the whole run; switched ones are opened and closed by the pacer. */
enum { SWITCHED_EVENTS_MAX = 1024, STEADY_EVENTS_MAX = 8192, PINNED_SHARE = 32 };

struct cpus {
    cpu_set_t sets[CPUS_MAX / CPU_SETSIZE];
};

struct ring {
    int cpu;
    struct perf_event_mmap_page *header;
    bool was_full;
    struct um_raw_fault last;
};

struct um_fault_rings {
    enum um_sampling sampling;
    struct um_ring_plan plan;
    size_t page_size;
    size_t count;
    struct ring *rings;
    struct pollfd *owners; /* a disabled event of this thread holds each ring */
    pid_t process;
    pid_t *threads;
    size_t thread_count;
    int gap;
    int (*attach)(struct um_fault_rings *self, pid_t thread, size_t ring); /* gives an errno */
    size_t steady_count, switched_count;
    int switched[SWITCHED_EVENTS_MAX];
    uint8_t wrapped[RECORD_MAX];
};

static pid_t own_thread(void) {
    return (pid_t)syscall(SYS_gettid);
}

static size_t list_cpus(struct um_fault_rings *self, const struct cpus *cpus) {
    self->count = 0;
    for (int cpu = 0; cpu < CPUS_MAX; cpu++) {
        if (CPU_ISSET_S(cpu, sizeof *cpus, cpus->sets))
            self->rings[self->count++].cpu = cpu;
    }
    return self->count;
}

static void unmap_rings(struct um_fault_rings *self) {
    for (size_t i = 0; i < self->count && self->rings[i].header; i++) {
        munmap(self->rings[i].header, self->page_size + self->plan.data_bytes);
        close(self->owners[i].fd);
        self->rings[i].header = NULL;
    }
}

static uint64_t memlock_limit(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    return limit.rlim_cur;
}

static uint64_t pinned_bytes(void) {
    struct um_file_text kib = {""};
    um_file_field("", "/proc/self/status", "VmPin", &kib);
    return strtoull(kib.text, NULL, 10) << 10;
}

static enum um_fault_kind steady_kind(const struct um_fault_rings *self) {
    return self->sampling == UM_SAMPLE_ALL ? UM_ANY_FAULT : UM_MAJOR_FAULT;
}

static int map_rings(struct um_fault_rings *self) {
    const uint64_t pinned_before = pinned_bytes();
    for (size_t i = 0; i < self->count; i++) {
        const int owner =
            um_fault_event_open(0, self->rings[i].cpu, steady_kind(self), &self->plan);
        if (owner < 0)
            return errno;
        void *map = mmap(NULL, self->page_size + self->plan.data_bytes, PROT_READ | PROT_WRITE,
                         MAP_SHARED, owner, 0);
        if (map == MAP_FAILED) {
            close(owner);
            return ENOMEM;
        }
        self->rings[i].header = map;
        self->owners[i] = (struct pollfd){.fd = owner, .events = POLLIN};
    }
    /* If other processes have used up the user's perf allowance, the kernel silently charges our
     * rings to the memory that this process may pin, which RDMA needs. */
    const uint64_t pinned = pinned_bytes();
    const bool takes_too_much = pinned > pinned_before + memlock_limit() / PINNED_SHARE;
    return self->sampling == UM_SAMPLE_SOME && takes_too_much ? ENOMEM : 0;
}

static int open_rings_on(struct um_fault_rings *self, const struct cpus *cpus) {
    struct um_ring_limits limits = {
        .mlock_kb = (uint64_t)um_file_number("", "/proc/sys/kernel/perf_event_mlock_kb", 516),
        .online_cpus = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN),
        .rings = (uint32_t)list_cpus(self, cpus),
        .local_ranks = um_local_ranks(),
        .page_size = (uint32_t)self->page_size,
    };
    if (self->sampling == UM_SAMPLE_SOME)
        limits.mlock_kb = um_modest_mlock_kb(&limits, memlock_limit());
    int error = ENOMEM;
    /* The user's other processes may have taken part of the allowance. */
    for (; error == ENOMEM && um_ring_plan_make(&limits, &self->plan); limits.mlock_kb /= 2) {
        error = map_rings(self);
        if (error)
            unmap_rings(self);
    }
    return error;
}

/* OpenMP binds the first thread to one core and later threads elsewhere, so the rings must cover
 * every CPU of the job's cpuset. To find those, we ask for all CPUs and read back what was
 * granted. */
static int open_rings(struct um_fault_rings *self) {
    struct cpus bound, allowed;
    memset(&allowed, 0xff, sizeof allowed);
    if (sched_getaffinity(0, sizeof bound, bound.sets) != 0)
        return errno;
    sched_setaffinity(0, sizeof allowed, allowed.sets);
    if (sched_getaffinity(0, sizeof allowed, allowed.sets) != 0)
        return errno;
    const size_t count = (size_t)CPU_COUNT_S(sizeof allowed, allowed.sets);
    self->rings = calloc(count, sizeof *self->rings);
    self->owners = calloc(count, sizeof *self->owners);
    if (!self->rings || !self->owners)
        return ENOMEM;
    const int error = open_rings_on(self, &allowed);
    if ((error != ENOMEM && error != EMFILE) ||
        (size_t)CPU_COUNT_S(sizeof bound, bound.sets) >= count)
        return error;
    self->gap = error;
    return open_rings_on(self, &bound);
}

/* Returns the enabled event, or -1 with errno set. */
static int feed_ring(const struct um_fault_rings *self, pid_t thread, size_t ring,
                     enum um_fault_kind kind) {
    const int event = um_fault_event_open(thread, self->rings[ring].cpu, kind, &self->plan);
    if (event < 0 || (ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, self->owners[ring].fd) == 0 &&
                      ioctl(event, PERF_EVENT_IOC_ENABLE, 0) == 0))
        return event;
    const int error = errno;
    close(event);
    errno = error;
    return -1;
}

static int attach_steady(struct um_fault_rings *self, pid_t thread, size_t ring) {
    const bool takes_all = self->sampling == UM_SAMPLE_ALL;
    if (!takes_all && self->steady_count++ >= STEADY_EVENTS_MAX)
        return EMFILE;
    const int event = feed_ring(self, thread, ring, steady_kind(self));
    if (event < 0)
        return errno;
    /* Switched events must stay in this thread's table to be closed, so half of it is kept free for
     * them. */
    um_descriptors_make_room(self->owners[self->count - 1].fd + 1,
                             event + (takes_all ? 0 : getdtablesize() / 2));
    return 0;
}

static int attach_switched(struct um_fault_rings *self, pid_t thread, size_t ring) {
    if (self->switched_count == SWITCHED_EVENTS_MAX)
        return EMFILE;
    const int event = feed_ring(self, thread, ring, UM_ANY_FAULT);
    if (event < 0)
        return errno;
    self->switched[self->switched_count++] = event;
    return 0;
}

/* The collector's own faults would only crowd the rings. */
static bool is_helper(const char *thread_folder) {
    char path[PATH_MAX];
    struct um_file_text name;
    snprintf(path, sizeof path, "%s/comm", thread_folder);
    return um_file_read("", path, &name) && strncmp(name.text, "umprof-", strlen("umprof-")) == 0;
}

static void attach_thread(const char *path, const char *name, void *context) {
    struct um_fault_rings *self = context;
    const pid_t thread = (pid_t)strtol(name, NULL, 10);
    for (size_t i = 0; i < self->thread_count; i++) {
        if (self->threads[i] == thread)
            return;
    }
    if (thread == own_thread() || (thread != self->process && is_helper(path)))
        return;
    pid_t *threads = realloc(self->threads, (self->thread_count + 1) * sizeof *threads);
    int error = threads ? 0 : ENOMEM;
    if (threads) {
        self->threads = threads;
        threads[self->thread_count++] = thread;
    }
    for (size_t ring = 0; ring < self->count && !error; ring++)
        error = self->attach(self, thread, ring);
    if (error && error != ESRCH)
        self->gap = error;
}

/* Lists the threads again until no new one appears. A thread made meanwhile may or may not have
 * inherited the events, so it gets its own too. */
static void attach_threads(struct um_fault_rings *self,
                           int (*attach)(struct um_fault_rings *, pid_t, size_t)) {
    self->attach = attach;
    self->thread_count = 0;
    for (int listing = 0; listing < LISTINGS_MAX; listing++) {
        const size_t known = self->thread_count;
        um_folder_entries("", "/proc/self/task", attach_thread, self);
        if (self->thread_count == known)
            break;
    }
}

struct um_fault_rings *um_fault_rings_create(enum um_sampling sampling) {
    if (!um_descriptors_make_private(UM_WITHOUT_STDERR))
        return NULL;
    struct um_fault_rings *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->sampling = sampling;
    self->page_size = (size_t)sysconf(_SC_PAGESIZE);
    self->process = getpid();
    int error = open_rings(self);
    if (!error) {
        attach_threads(self, attach_steady);
        error = self->thread_count > 0 ? 0 : ENOENT;
    }
    if (!error)
        return self;
    um_fault_rings_destroy(self);
    errno = error;
    return NULL;
}

/* Switching off closes the events, as disabling them is not enough. While any event for all faults
 * exists, every fault on the machine takes a slower path through the kernel, by about 4%. */
void um_fault_rings_switch(struct um_fault_rings *rings, bool is_on) {
    while (rings->switched_count > 0)
        close(rings->switched[--rings->switched_count]);
    if (is_on)
        attach_threads(rings, attach_switched);
}

/* prctl reaches all events that this thread has opened, including those handed to a keeper
 * thread. */
void um_fault_rings_rest(struct um_fault_rings *rings, bool is_resting) {
    prctl(is_resting ? PR_TASK_PERF_EVENTS_DISABLE : PR_TASK_PERF_EVENTS_ENABLE);
    for (size_t i = 0; i < rings->count; i++)
        ioctl(rings->owners[i].fd, PERF_EVENT_IOC_DISABLE, 0);
}

int um_fault_rings_gap(const struct um_fault_rings *rings) {
    return rings->gap;
}

void um_fault_rings_wait(struct um_fault_rings *rings, int milliseconds) {
    poll(rings->owners, rings->count, milliseconds);
}

/* A thread that holds two events reports each fault twice in a row. */
static bool is_echo(const struct um_raw_fault *last, const struct um_raw_fault *fault) {
    return last->thread == fault->thread && last->address == fault->address &&
           last->pc == fault->pc &&
           (last->event_id != fault->event_id || last->time == fault->time);
}

static const uint8_t *record_at(struct um_fault_rings *self, const uint8_t *data, size_t offset,
                                size_t size) {
    const size_t before_end = self->plan.data_bytes - offset;
    if (size <= before_end)
        return data + offset;
    memcpy(self->wrapped, data + offset, before_end);
    memcpy(self->wrapped + before_end, data, size - before_end);
    return self->wrapped;
}

static uint64_t drain_ring(struct um_fault_rings *self, struct ring *ring,
                           um_fault_visitor *visit) {
    const uint8_t *data = (const uint8_t *)ring->header + self->page_size;
    const uint64_t head = __atomic_load_n(&ring->header->data_head, __ATOMIC_ACQUIRE);
    uint64_t lost = 0;
    for (uint64_t tail = ring->header->data_tail; tail < head;) {
        struct perf_event_header header;
        const size_t offset = tail % self->plan.data_bytes;
        memcpy(&header, data + offset, sizeof header);
        if (header.size < sizeof header || header.size > RECORD_MAX) {
            __atomic_store_n(&ring->header->data_tail, head, __ATOMIC_RELEASE);
            return lost + 1;
        }
        const uint8_t *body = record_at(self, data, offset, header.size) + sizeof header;
        struct um_raw_fault fault;
        if (header.type == PERF_RECORD_LOST) {
            uint64_t id_and_count[2];
            memcpy(id_and_count, body, sizeof id_and_count);
            lost += id_and_count[1];
        } else if (header.type == PERF_RECORD_SAMPLE &&
                   um_fault_event_decode(body, header.size - sizeof header, &fault) &&
                   fault.process == (uint32_t)self->process && !is_echo(&ring->last, &fault)) {
            ring->last = fault;
            visit(&fault);
        }
        __atomic_store_n(&ring->header->data_tail, tail + header.size, __ATOMIC_RELEASE);
        const uint64_t used = __atomic_load_n(&ring->header->data_head, __ATOMIC_ACQUIRE) - tail;
        ring->was_full |= used + 2 * (uint64_t)self->plan.stack_bytes > self->plan.data_bytes;
        tail += header.size;
    }
    return lost;
}

uint64_t um_fault_rings_drain(struct um_fault_rings *rings, um_fault_visitor *visit) {
    uint64_t lost = 0;
    for (size_t i = 0; i < rings->count; i++)
        lost += drain_ring(rings, &rings->rings[i], visit);
    return lost;
}

/* Causes a fault on the ring's CPU, since the kernel reports lost samples only in front of the
 * ring's next sample. */
static void provoke_sample(const struct um_fault_rings *self, size_t ring) {
    struct cpus only = {0};
    CPU_SET_S(self->rings[ring].cpu, sizeof only, only.sets);
    volatile char *page =
        mmap(NULL, self->page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return;
    sched_setaffinity(0, sizeof only, only.sets);
    ioctl(self->owners[ring].fd, PERF_EVENT_IOC_ENABLE, 0);
    *page = 1;
    ioctl(self->owners[ring].fd, PERF_EVENT_IOC_DISABLE, 0);
    munmap((void *)page, self->page_size);
}

void um_fault_rings_settle(struct um_fault_rings *rings) {
    for (size_t i = 0; i < rings->count; i++) {
        if (rings->rings[i].was_full)
            provoke_sample(rings, i);
    }
}

void um_fault_rings_destroy(struct um_fault_rings *rings) {
    if (!rings)
        return;
    unmap_rings(rings);
    um_descriptors_release();
    free(rings->threads);
    free(rings->owners);
    free(rings->rings);
    free(rings);
}
