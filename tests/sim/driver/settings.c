#include "tests/sim/driver/settings.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* `make test-real` checks these against each release's headers. */
static const struct sim_release releases[] = {
    {"12.1", 18, 12010, 712, 64, 208, 120, 88, 176},
    {"12.6", 24, 12060, 763, 64, 208, 128, 88, 184},
    {"12.8", 26, 12080, 782, 104, 208, 128, 96, 184},
    {"13.0.0", 130000, 13000, 807, 104, 216, 128, 96, 184},
    {"13.0", 130001, 13000, 807, 104, 216, 128, 96, 184},
    {"13.1", 130101, 13010, 846, 104, 224, 128, 96, 184},
    {"13.5", 130501, 13050, 877, 104, 248, 128, 112, 192},
};

static struct sim_settings settings;

void sim_require(bool condition, const char *breach) {
    if (condition)
        return;
    dprintf(STDERR_FILENO, "simulated GPU: breach: %s\n", breach);
    _exit(SIM_BREACH_STATUS);
}

void *sim_checked(void *memory) {
    if (!memory)
        abort();
    return memory;
}

long sim_number(const char *variable, long fallback) {
    const char *text = getenv(variable);
    return text && *text ? strtol(text, NULL, 0) : fallback;
}

static const struct sim_release *find_release(const char *name) {
    for (size_t i = 0; i < sizeof releases / sizeof *releases; i++)
        if (strcmp(releases[i].name, name ? name : "13.0") == 0)
            return &releases[i];
    return NULL;
}

static void choose_gpu(void) {
    long rank = sim_number("OMPI_COMM_WORLD_RANK", sim_number("SLURM_PROCID", 0));
    long sharers = sim_number("SIM_RANKS_PER_GPU", 1);
    if (sharers > 1) {
        long visible = sim_number("CUDA_VISIBLE_DEVICES", -1);
        rank = visible < 0 ? 0 : visible;
        sharers = visible < 0 ? sharers : 1;
    }
    settings.uuid = (uint32_t)sim_number("SIM_UUID", rank);
    settings.gpu_bytes = (uint64_t)sim_number("SIM_GPU_MIB", 1024) << 20;
    settings.usable_gpu_bytes = settings.gpu_bytes / (uint64_t)(sharers > 1 ? sharers : 1);
}

static void read_settings(void) {
    const long host_page = sysconf(_SC_PAGESIZE);
    const long page = sim_number("SIM_PAGE_SIZE", host_page);
    const char *ledger = getenv("SIM_LEDGER");
    settings.release = find_release(getenv("SIM_CUPTI"));
    settings.ledger_folder = ledger && *ledger ? sim_checked(strdup(ledger)) : NULL;
    settings.page_size = (size_t)page;
    settings.devices = (int)sim_number("SIM_DEVICES", 1);
    settings.is_coherent = sim_number("SIM_COHERENT", 0);
    settings.can_use_malloc = settings.is_coherent || sim_number("SIM_HMM", 0);
    settings.device_name = settings.is_coherent ? "Simulated GH200" : "Simulated GPU";
    settings.numa_node = (int)sim_number("SIM_NUMA_NODE", settings.is_coherent ? 1 : -1);
    settings.has_access_counters = sim_number("SIM_ACCESS_COUNTERS", 0);
    settings.lacks_peer_access = sim_number("SIM_NO_PEER_ACCESS", 0);
    settings.lacks_concurrent_access = sim_number("SIM_NO_CONCURRENT_ACCESS", 0);
    settings.fault_batch = (size_t)sim_number("SIM_FAULT_BATCH", 1);
    settings.overlaps_kernels = sim_number("SIM_OVERLAP", 0);
    settings.uses_per_thread_streams = sim_number("SIM_PTSZ", 0);
    settings.launches_internally = sim_number("SIM_INTERNAL_LAUNCHES", 0);
    settings.clock_skew = sim_number("SIM_CLOCK_SKEW_NS", 0);
    settings.capability = (int)sim_number("SIM_CAPABILITY", 90);
    choose_gpu();

    sim_require(settings.release, "SIM_CUPTI is not a known release");
    sim_require(page >= host_page && page <= 65536 && (page & (page - 1)) == 0,
                "SIM_PAGE_SIZE must be a power of two from the host's page size to 65536");
    sim_require(settings.devices >= 0 && settings.devices <= SIM_MAX_DEVICES,
                "SIM_DEVICES must be 0 to 7");
    sim_require(settings.fault_batch >= 1 && settings.fault_batch <= SIM_BATCH_MAX,
                "SIM_FAULT_BATCH must be 1 to 256");
    sim_require(settings.is_coherent || !settings.has_access_counters,
                "SIM_ACCESS_COUNTERS needs SIM_COHERENT");
    sim_require(settings.usable_gpu_bytes >= 4 << 20, "SIM_GPU_MIB leaves a rank under 4 MiB");
}

const struct sim_settings *sim_settings(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    return &settings;
}

void sim_device_uuid(int device, char uuid[16]) {
    const uint32_t words[4] = {0x00006d69, 0xf00dfeed, sim_settings()->uuid, (uint32_t)device};
    memcpy(uuid, words, sizeof words);
}

void sim_start_thread(void *(*run)(void *)) {
    sigset_t blocked, previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    pthread_t thread;
    sim_require(pthread_create(&thread, NULL, run, NULL) == 0, "no thread could be started");
    pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}
