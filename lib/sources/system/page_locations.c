#include "lib/sources/system/page_locations.h"

#include "lib/base/system_files.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { BATCH = 256 };

static long query_nodes(size_t count, const uintptr_t *pages, int *nodes) {
    return syscall(SYS_move_pages, 0, count, pages, NULL, nodes, 0);
}

int um_move_pages_refusal(void) {
    int node = 0;
    const uintptr_t page = (uintptr_t)&node;
    return query_nodes(1, &page, &node) == 0 ? 0 : errno;
}

static uint64_t scale(uint64_t value, uint64_t numerator, uint64_t denominator) {
    return (uint64_t)((unsigned __int128)value * numerator / denominator);
}

/* Where to probe within a stride. Steps of the golden ratio cover it evenly, and never line up with
 * a regular layout. */
static uint64_t offset_in(uint64_t stride, uint64_t step) {
    return scale(stride, (uint32_t)((step + 1) * 0x9e3779b9U), UINT64_C(1) << 32);
}

bool um_slice_probe(struct um_residency *slice, uint64_t probes, uint64_t sweep,
                    const struct um_node_set *gpu_nodes) {
    const uint64_t stride = slice->bytes / probes;
    uint64_t on_host = 0;
    uint64_t on_gpu = 0;
    for (uint64_t done = 0; done < probes; done += BATCH) {
        const size_t count = probes - done < BATCH ? probes - done : BATCH;
        uintptr_t pages[BATCH];
        int nodes[BATCH];
        for (size_t i = 0; i < count; i++)
            pages[i] = slice->address + (done + i) * stride + offset_in(stride, done + i + sweep);
        if (query_nodes(count, pages, nodes) != 0)
            return false;
        for (size_t i = 0; i < count; i++) {
            if (um_node_set_holds(gpu_nodes, nodes[i]))
                on_gpu++;
            else if (nodes[i] >= 0)
                on_host++;
        }
    }
    slice->host_bytes = scale(slice->bytes, on_host, probes);
    slice->gpu_bytes = scale(slice->bytes, on_gpu, probes);
    return true;
}

struct mapping {
    uint64_t start, end;
};

/* Returns the rest of a line of /proc/self/maps, from the permissions on. */
static const char *parse_mapping(const char *line, struct mapping *mapping) {
    char *rest;
    mapping->start = strtoull(line, &rest, 16);
    mapping->end = *rest == '-' ? strtoull(rest + 1, &rest, 16) : 0;
    return rest + strspn(rest, " ");
}

struct maps_walk {
    struct mapping *mappings;
    size_t mapping_count, mapping_capacity, next_mapping;
    struct um_residency *slices;
    size_t slice_count, next_slice;
    const struct um_node_set *gpu_nodes;
    bool has_failed;
};

static bool keep_mapping(char *line, void *context) {
    struct maps_walk *walk = context;
    if (walk->mapping_count == walk->mapping_capacity) {
        walk->mapping_capacity = 2 * walk->mapping_capacity + 256;
        struct mapping *grown = realloc(walk->mappings, walk->mapping_capacity * sizeof *grown);
        walk->has_failed = !grown;
        if (!grown)
            return false;
        walk->mappings = grown;
    }
    parse_mapping(line, &walk->mappings[walk->mapping_count++]);
    return true;
}

/* Adds up the words "N<node>=<pages>" of a line of numa_maps. */
static struct um_residency count_pages(char *words, const struct um_node_set *gpu_nodes) {
    static const char page_key[] = "kernelpagesize_kB=";
    const char *page_word = strstr(words, page_key);
    const uint64_t page = page_word ? strtoull(page_word + strlen(page_key), NULL, 10) * 1024
                                    : (uint64_t)sysconf(_SC_PAGESIZE);
    struct um_residency counted = {0};
    for (char *word = words; (word = strstr(word, " N"));) {
        word += 2;
        if (!isdigit((unsigned char)*word))
            continue;
        const bool is_gpu = um_node_set_holds(gpu_nodes, strtol(word, &word, 10));
        const uint64_t bytes = *word == '=' ? strtoull(word + 1, NULL, 10) * page : 0;
        *(is_gpu ? &counted.gpu_bytes : &counted.host_bytes) += bytes;
    }
    return counted;
}

static bool share_mapping(char *line, void *context) {
    struct maps_walk *walk = context;
    char *words;
    const uint64_t start = strtoull(line, &words, 16);
    while (walk->next_mapping < walk->mapping_count &&
           walk->mappings[walk->next_mapping].end <= start)
        walk->next_mapping++;
    while (walk->next_slice < walk->slice_count &&
           walk->slices[walk->next_slice].address + walk->slices[walk->next_slice].bytes <= start)
        walk->next_slice++;
    if (walk->next_mapping == walk->mapping_count || walk->next_slice == walk->slice_count)
        return false;
    const uint64_t end = walk->mappings[walk->next_mapping].end;
    const struct um_residency counted = count_pages(words, walk->gpu_nodes);
    /* The mapping may have grown between the two files. */
    const uint64_t resident = counted.host_bytes + counted.gpu_bytes;
    const uint64_t whole = resident > end - start ? resident : end - start;
    for (size_t i = walk->next_slice; i < walk->slice_count && walk->slices[i].address < end; i++) {
        struct um_residency *slice = &walk->slices[i];
        const uint64_t slice_end = slice->address + slice->bytes;
        const uint64_t overlap =
            (slice_end < end ? slice_end : end) - (slice->address > start ? slice->address : start);
        slice->host_bytes += scale(counted.host_bytes, overlap, whole);
        slice->gpu_bytes += scale(counted.gpu_bytes, overlap, whole);
    }
    return true;
}

/* thread-self still answers after the main thread has left. */
#define OWN_MAPS "/proc/thread-self/maps"

bool um_slices_from_maps(const char *root, struct um_residency *slices, size_t count,
                         const struct um_node_set *gpu_nodes) {
    struct maps_walk walk = {.slices = slices, .slice_count = count, .gpu_nodes = gpu_nodes};
    const bool is_read = um_file_lines(root, OWN_MAPS, keep_mapping, &walk) && !walk.has_failed &&
                         um_file_lines(root, "/proc/thread-self/numa_maps", share_mapping, &walk);
    free(walk.mappings);
    return is_read;
}

struct address_search {
    uint64_t address;
    bool is_plain;
};

static bool match_mapping(char *line, void *context) {
    struct address_search *search = context;
    struct mapping mapping;
    const char *rest = parse_mapping(line, &mapping);
    if (mapping.end <= search->address)
        return true;
    search->is_plain = mapping.start <= search->address && strncmp(rest, "rw", 2) == 0 &&
                       (!strstr(rest, " /dev/") || strstr(rest, " /dev/shm/"));
    return false;
}

bool um_is_plain_memory(const char *root, uint64_t address) {
    struct address_search search = {.address = address};
    um_file_lines(root, OWN_MAPS, match_mapping, &search);
    return search.is_plain;
}
