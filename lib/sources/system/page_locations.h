/* Which NUMA nodes hold this process's pages, found without touching them. */
#ifndef UM_SYSTEM_PAGE_LOCATIONS_H
#define UM_SYSTEM_PAGE_LOCATIONS_H

#include "lib/base/platform.h"

/* 0 if move_pages may be used, else its errno. */
int um_move_pages_refusal(void);

/* Fills in host_bytes and gpu_bytes of a slice from `probes` evenly spaced pages. Each sweep
 * takes other pages, since a 2 MiB block can be partly moved. */
bool um_slice_probe(struct um_residency *slice, uint64_t probes, uint64_t sweep,
                    const struct um_node_set *gpu_nodes);

/* Fills in many slices, given in order of address, from numa_maps. That file counts by mapping, so
 * a slice gets a proportional share of each mapping that it overlaps. */
bool um_slices_from_maps(const char *root, struct um_residency *slices, size_t count,
                         const struct um_node_set *gpu_nodes);

/* Whether an address is in ordinary writable memory of this process, and not a device's. */
bool um_is_plain_memory(const char *root, uint64_t address);

#endif
