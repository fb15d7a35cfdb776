/* The SIM_* variables, and how the simulator fails a test. */
#ifndef UM_SIM_SETTINGS_H
#define UM_SIM_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SIM_MAX_DEVICES = 7, SIM_BATCH_MAX = 256, SIM_BREACH_STATUS = 86 };

struct sim_release {
    const char *name;
    uint32_t cupti_version;
    int driver_version;
    uint32_t callback_ids; /* the first driver callback id that it does not know */
    uint32_t counter_bytes, kernel_bytes, memory_bytes, memcpy_bytes, device_bytes;
};

struct sim_settings {
    const struct sim_release *release;
    const char *ledger_folder;
    const char *device_name;
    size_t page_size;
    uint64_t gpu_bytes;
    uint64_t usable_gpu_bytes; /* less what other ranks on the same GPU take */
    size_t fault_batch;        /* the pages on which a GPU faults at once */
    uint32_t uuid;
    int devices;
    int numa_node;
    int capability;     /* 90 is 9.0 */
    int64_t clock_skew; /* added to every time that the GPU takes */
    bool is_coherent, can_use_malloc, overlaps_kernels, uses_per_thread_streams,
        launches_internally, has_access_counters, lacks_peer_access, lacks_concurrent_access;
};

const struct sim_settings *sim_settings(void);

/* The value of a numeric variable. */
long sim_number(const char *variable, long fallback);

void sim_device_uuid(int device, char uuid[16]);

/* Ends the process unless the condition holds. */
void sim_require(bool condition, const char *breach);

/* Checks the result of an allocation. */
void *sim_checked(void *memory);

/* Runs a detached thread that takes no signal but the model's own faults. */
void sim_start_thread(void *(*run)(void *));

#endif
