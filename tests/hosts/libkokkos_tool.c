/* A user's Kokkos tool. It prints what it hears, and repeats regions, kernels and sections as NVTX
 * ranges, as Kokkos's nvtx-connector does. TOOL_FENCES is its answer about fences, if set. */
#include <nvtx3/nvToolsExt.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct space {
    char name[64];
};

enum { FIRST_SECTION = 40 };
static nvtxRangeId_t sections[2];

void kokkosp_init_library(int order, uint64_t version, uint32_t count, void *devices) {
    printf("tool: init %d %lu %u %p\n", order, version, count, devices);
    const char *const list = getenv("KOKKOS_TOOLS_LIBS");
    if (list && strchr(list, ';'))
        printf("tool: next is %s\n", strchr(list, ';') + 1);
    if (list && !strstr(list, "libkokkos_tool.so"))
        puts("tool: is not in the list");
}

/* Kokkos passes a struct, but one release of its sampler takes a pointer. */
void kokkosp_provide_tool_programming_interface(uint32_t count, const void *interface) {
    if (getenv("TOOL_TAKES_POINTER"))
        printf("tool: interface %u %p\n", count, interface);
}

void kokkosp_finalize_library(void) {
    puts("tool: finalize");
}

void kokkosp_request_tool_settings(uint32_t count, bool *requires_global_fencing) {
    const char *const answer = getenv("TOOL_FENCES");
    if (answer && count > 0)
        *requires_global_fencing = *answer == '1';
}

void kokkosp_begin_parallel_for(const char *name, uint32_t device, uint64_t *id) {
    static uint64_t last_id = 100;
    printf("tool: begin %s %u %lu\n", name, device, *id = ++last_id);
    nvtxRangePushA(name);
}

void kokkosp_end_parallel_for(uint64_t id) {
    printf("tool: end %lu\n", id);
    nvtxRangePop();
}

/* Real tools also call their own hooks like this. */
void kokkosp_begin_parallel_scan(const char *name, uint32_t device, uint64_t *id) {
    kokkosp_begin_parallel_for(name, device, id);
}

void kokkosp_end_parallel_scan(uint64_t id) {
    kokkosp_end_parallel_for(id);
}

void kokkosp_push_profile_region(const char *name) {
    printf("tool: push %s\n", name);
    nvtxRangePushA(name);
}

void kokkosp_pop_profile_region(void) {
    puts("tool: pop");
    nvtxRangePop();
}

void kokkosp_allocate_data(struct space space, const char *label, const void *data, uint64_t size) {
    printf("tool: allocate %s %s %d %lu\n", space.name, label, data != NULL, size);
}

void kokkosp_begin_deep_copy(struct space to_space, const char *to_label, const void *to,
                             struct space from_space, const char *from_label, const void *from,
                             uint64_t size) {
    printf("tool: copy %s %s %s %s %d %lu\n", to_space.name, to_label, from_space.name, from_label,
           to != from, size);
}

void kokkosp_create_profile_section(const char *name, uint32_t *id) {
    static uint32_t next_id = FIRST_SECTION;
    printf("tool: section %s %u\n", name, *id = next_id++);
}

void kokkosp_start_profile_section(uint32_t id) {
    printf("tool: start %u\n", id);
    sections[id % 2] = nvtxRangeStartA("section");
}

void kokkosp_stop_profile_section(uint32_t id) {
    printf("tool: stop %u\n", id);
    nvtxRangeEnd(sections[id % 2]);
}

void kokkosp_profile_event(const char *name) {
    nvtxMarkA(name);
}

void kokkosp_declare_metadata(const char *key, const char *value) {
    printf("tool: metadata %s=%s\n", key, value);
}
