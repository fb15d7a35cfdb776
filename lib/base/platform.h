/* What /proc and /sys say about the NVIDIA driver and the GPUs' memory. `root` is "" for the real
 * files. */
#ifndef UM_BASE_PLATFORM_H
#define UM_BASE_PLATFORM_H

#include "lib/format/events.h"

#include <stdbool.h>

enum { UM_NUMA_NODES_MAX = 1024 };

struct um_node_set {
    uint64_t words[UM_NUMA_NODES_MAX / 64];
};

void um_node_set_add(struct um_node_set *set, long node);
bool um_node_set_holds(const struct um_node_set *set, long node);

typedef void um_property_visitor(const char *key, const char *value, void *context);

/* Gives the properties that can be read, apart from the addressing mode. */
void um_platform_properties(const char *root, um_property_visitor *visit, void *context);

/* "ats", "hmm" or "none" as far as files tell, or NULL with no driver. The driver knows better. */
const char *um_platform_addressing(const char *root);

/* The first number of the driver's version, or 0. */
long um_platform_driver_release(const char *root);

bool um_platform_has_gpu_before_turing(const char *root);

/* The node of the memory of the GPU with this UUID (in hex), or -1. */
int32_t um_platform_gpu_node(const char *root, struct um_text uuid);

/* Adds the nodes of all GPUs, visible to this process or not. */
void um_platform_gpu_nodes(const char *root, struct um_node_set *nodes);

#endif
