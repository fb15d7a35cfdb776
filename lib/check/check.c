/* um-check, which `um-record --check` runs: does this node yield Unified Memory events? */
#include "lib/base/system_files.h"
#include "lib/check/child.h"
#include "lib/check/driver_probe.h"
#include "lib/check/recording_check.h"
#include "lib/check/verdict.h"
#include "lib/sources/faults/rings.h"
#include "lib/sources/faults/unwinder.h"
#include "lib/sources/system/page_locations.h"

#include <cuda.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { DRIVER_SECONDS = 20, KERNEL_SECONDS = 3, FIRST_DRIVER_WITH_ATS_EVENTS = 580 };

static struct um_child child;

static const char *driver_remedy(int result) {
    switch (result) {
    case CUDA_SUCCESS:
        return "there is no usable NVIDIA driver here; run the check on a GPU node "
               "(srun --gpus=1), or give the container the driver (--nv, --gpus all)";
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_INVALID_DEVICE:
        return "no GPU is visible; ask for one (srun --gpus=1), and see CUDA_VISIBLE_DEVICES";
    case CUDA_ERROR_STUB_LIBRARY:
        return "this is the toolkit's stub; take its stubs folder out of LD_LIBRARY_PATH";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
        return "libcuda does not match the kernel module; take compat folders out of "
               "LD_LIBRARY_PATH";
    default:
        return "CUDA does not work on this node; see what nvidia-smi says";
    }
}

static void keep_driver_version(const char *key, const char *value, void *version) {
    if (strcmp(key, UM_PROPERTY_DRIVER_VERSION) == 0)
        snprintf(((struct um_file_text *)version)->text, UM_FILE_TEXT_MAX, "%s", value);
}

static void describe_addressing(const struct um_driver_probe *probe, const char *version) {
    const long release = strtol(version, NULL, 10);
    if (!probe->reaches_system_memory)
        um_verdict(UM_VERDICT_OK, "system memory", "the GPU does not use malloc memory here");
    else if (!probe->uses_host_tables)
        um_verdict(UM_VERDICT_OK, "system memory", "HMM; um-record tracks it");
    else
        um_verdict(UM_VERDICT_OK, "system memory",
                   "ATS; um-record tracks it. Remote accesses leave no record%s",
                   release > 0 && release < FIRST_DRIVER_WITH_ATS_EVENTS
                       ? ", and before driver 580 neither do its migrations"
                       : "");
    if (probe->uses_host_tables && um_file_number("", "/proc/sys/kernel/numa_balancing", 0) != 0)
        um_verdict(UM_VERDICT_LIMITED, "NUMA balancing",
                   "the kernel moves pages unseen; ask for kernel.numa_balancing=0");
}

static bool check_driver(void) {
    struct um_driver_probe probe = {0};
    if (!um_child_run(&child, um_probe_driver, &probe, sizeof probe, DRIVER_SECONDS)) {
        um_verdict(UM_VERDICT_FAILED, "driver", "loading it %s; see what nvidia-smi says. %.400s",
                   child.failure, child.output);
        return false;
    }
    if (probe.failure[0]) {
        um_verdict(UM_VERDICT_FAILED, "driver", "%s: %s", probe.failure,
                   driver_remedy(probe.result));
        return false;
    }
    struct um_file_text version = {""};
    um_platform_properties("", keep_driver_version, &version);
    um_verdict(UM_VERDICT_OK, "driver", "%s%sCUDA %d.%d", version.text, *version.text ? ", " : "",
               probe.cuda_version / 1000, probe.cuda_version % 1000 / 10);
    if (!probe.has_managed_memory || !probe.has_paging) {
        um_verdict(UM_VERDICT_FAILED, "GPU",
                   "%s does not page managed memory on demand; that takes Pascal or later on "
                   "native Linux, and on a vGPU Unified Memory must be switched on",
                   probe.gpu_name);
        return false;
    }
    um_verdict(UM_VERDICT_OK, "GPU", "%s, the first of %d", probe.gpu_name, probe.gpu_count);
    describe_addressing(&probe, version.text);
    return true;
}

struct perf_probe {
    int error;
    bool has_sample, has_libdw;
    sem_t is_open, has_faulted;
};

static bool has_sample;

static void see_sample(const struct um_raw_fault *fault) {
    has_sample |= fault->stack_bytes > 0;
}

static void *sample_faults(void *state) {
    struct perf_probe *probe = state;
    struct um_fault_rings *rings = um_fault_rings_create(UM_SAMPLE_ALL);
    probe->error = rings ? um_fault_rings_gap(rings) : errno;
    sem_post(&probe->is_open);
    sem_wait(&probe->has_faulted);
    if (rings)
        um_fault_rings_drain(rings, see_sample);
    probe->has_sample = has_sample;
    um_fault_rings_destroy(rings);
    return NULL;
}

static void cause_fault(void) {
    volatile char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page != MAP_FAILED)
        *page = 1;
}

static void probe_perf(void *state) {
    struct perf_probe *probe = state;
    pthread_t thread;
    sem_init(&probe->is_open, 0, 0);
    sem_init(&probe->has_faulted, 0, 0);
    const int error = pthread_create(&thread, NULL, sample_faults, probe);
    if (error) {
        probe->error = error;
        return;
    }
    sem_wait(&probe->is_open);
    cause_fault();
    sem_post(&probe->has_faulted);
    pthread_join(thread, NULL);
    probe->has_libdw = um_fault_unwinder_load();
}

static void check_perf(void) {
    struct perf_probe probe = {0};
    if (!um_child_run(&child, probe_perf, &probe, sizeof probe, KERNEL_SECONDS))
        um_verdict(UM_VERDICT_LIMITED, "perf", "the probe %s; do not use --fault-stacks here",
                   child.failure);
    else if (probe.error)
        um_verdict(UM_VERDICT_LIMITED, "perf", "CPU faults will have no stacks: %s (%s)",
                   um_fault_event_refusal(probe.error), strerror(probe.error));
    else if (!probe.has_sample)
        um_verdict(
            UM_VERDICT_LIMITED, "perf",
            "it was accepted, but a page fault gave no sample; CPU faults will have no stacks");
    else if (!probe.has_libdw)
        um_verdict(UM_VERDICT_LIMITED, "perf", "CPU faults cannot be unwound: " UM_LIBDW_MISSING);
    else if (um_fault_event_may_be_fatal())
        um_verdict(UM_VERDICT_OK, "perf",
                   "a page fault was sampled; under this seccomp filter that takes --fault-stacks");
    else
        um_verdict(UM_VERDICT_OK, "perf", "a page fault was sampled with its stack");
}

static void probe_move_pages(void *error) {
    *(int *)error = um_move_pages_refusal();
}

static void check_move_pages(void) {
    int error = 0;
    if (!um_child_run(&child, probe_move_pages, &error, sizeof error, KERNEL_SECONDS))
        um_verdict(UM_VERDICT_LIMITED, "move_pages", "the probe %s; give --no-system-memory here",
                   child.failure);
    else if (error)
        um_verdict(UM_VERDICT_LIMITED, "move_pages",
                   "%s; residency will come from numa_maps, which is coarser. Allow the call in "
                   "the container's seccomp profile",
                   strerror(error));
    else
        um_verdict(UM_VERDICT_OK, "move_pages", "um-record can sample where pages live");
}

/* This program lies in PREFIX/libexec/umprof. */
static char *find_prefix(void) {
    char *path = realpath("/proc/self/exe", NULL);
    for (int level = 0; path && level < 3 && strrchr(path, '/'); level++)
        *strrchr(path, '/') = '\0';
    return path;
}

int main(void) {
    static char *prefix;
    prefix = find_prefix();
    const char *options = NULL;
    if (!prefix)
        um_verdict(UM_VERDICT_FAILED, "umprof", "/proc/self/exe: %s; mount /proc", strerror(errno));
    else if (check_driver())
        options = um_check_recording(prefix);
    check_perf();
    check_move_pages();
    if (options) {
        printf("\nRecording on this node needs other options. Use:\n  um-record %s -- PROGRAM\n",
               options);
        return EXIT_FAILURE;
    }
    if (um_any_verdict(UM_VERDICT_FAILED)) {
        puts("\nUnified Memory events cannot be recorded correctly on this node.");
        return EXIT_FAILURE;
    }
    printf("\nThis node yields Unified Memory events%s.\n",
           um_any_verdict(UM_VERDICT_LIMITED) ? ", with the limits above" : "");
    return EXIT_SUCCESS;
}
