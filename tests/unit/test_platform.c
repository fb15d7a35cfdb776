#include "lib/base/platform.h"
#include "lib/sources/system/page_locations.h"

#include <ftw.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <cmocka.h>

#define FIRST_GPU "/proc/driver/nvidia/gpus/0009:01:00.0"
#define SECOND_GPU "/proc/driver/nvidia/gpus/0019:01:00.0"
#define TUNABLES "/sys/module/nvidia_uvm/parameters"
#define BANNER "/proc/driver/nvidia/version"
#define MIB (UINT64_C(1) << 20)

static char root[64];
static char properties[1024];

static int make_root(void **state) {
    (void)state;
    snprintf(root, sizeof root, "/tmp/umprof-root-XXXXXX");
    return mkdtemp(root) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static int remove_root(void **state) {
    (void)state;
    return nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *path, const char *text) {
    char full[PATH_MAX];
    snprintf(full, sizeof full, "%s%s", root, path);
    for (char *slash = full + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(full, 0700);
        *slash = '/';
    }
    FILE *file = fopen(full, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void append_property(const char *key, const char *value, void *context) {
    (void)context;
    const size_t used = strlen(properties);
    snprintf(properties + used, sizeof properties - used, "%s=%s ", key, value);
}

static const char *read_properties(void) {
    properties[0] = '\0';
    um_platform_properties(root, append_property, NULL);
    return properties;
}

static void put_grace_hopper(void) {
    put("/sys/module/nvidia/version", "580.65.06\n");
    put("/sys/devices/soc0/soc_id", "jep106:036b:0241\n");
    put("/proc/sys/kernel/numa_balancing", "0\n");
    put(TUNABLES "/uvm_perf_prefetch_threshold", "51\n");
    put(TUNABLES "/uvm_ats_mode", "1\n");
    put(FIRST_GPU "/information", "Model: \t\t GH200\nGPU UUID: \t GPU-0011aabb-2233-4455\n");
    put(FIRST_GPU "/numa_status", "Node:      4\nStatus:    online\n");
    put(SECOND_GPU "/information", "Model: \t\t GH200\nGPU UUID: \t GPU-0011aabb-2233-4456\n");
    put(SECOND_GPU "/numa_status", "Node:      12\nStatus:    online\n");
}

static void put_hmm_machine(void) {
    put(BANNER, "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  550.54.15  Release "
                "Build\nGCC version:  gcc version 12.2.0\n");
    put("/proc/sys/kernel/osrelease", "6.8.0-31-generic\n");
    put(TUNABLES "/uvm_disable_hmm", "N\n");
    put(FIRST_GPU "/numa_status", "Node:      -1\nStatus:    disabled\n");
}

static void grace_hopper(void **state) {
    (void)state;
    put_grace_hopper();
    assert_string_equal(read_properties(),
                        "driver.version=580.65.06 coherent_mode=numa numa_balancing=0 "
                        "nvidia_uvm.uvm_ats_mode=1 nvidia_uvm.uvm_perf_prefetch_threshold=51 ");
    assert_string_equal(um_platform_addressing(root), "ats");
    assert_int_equal(um_platform_gpu_node(root, um_text_of("0011AABB22334455")), 4);
    assert_int_equal(um_platform_gpu_node(root, um_text_of("0011aabb22334456")), 12);
    assert_int_equal(um_platform_gpu_node(root, um_text_of("0011aabb")), -1);
    assert_int_equal(um_platform_gpu_node(root, um_text_of("")), -1);
    struct um_node_set nodes = {0};
    um_platform_gpu_nodes(root, &nodes);
    assert_int_equal(nodes.words[0], 1 << 4 | 1 << 12);
}

static void grace_hopper_whose_driver_manages_the_memory(void **state) {
    (void)state;
    put_grace_hopper();
    put("/proc/driver/nvidia/params", "EnableMSI: 1\nCoherentGPUMemoryMode: \"driver\"\n");
    put(FIRST_GPU "/numa_status", "");
    put(SECOND_GPU "/numa_status", "Node:      0\nStatus:    disabled\n");
    assert_non_null(strstr(read_properties(), "coherent_mode=driver"));
    assert_string_equal(um_platform_addressing(root), "ats");
    assert_int_equal(um_platform_gpu_node(root, um_text_of("0011aabb22334456")), -1);
}

static void from_driver_610_on_that_is_the_default(void **state) {
    (void)state;
    put_grace_hopper();
    put("/proc/driver/nvidia/params", "CoherentGPUMemoryMode: \"\"\n");
    put("/sys/module/nvidia/version", "615.20\n");
    assert_non_null(strstr(read_properties(), "coherent_mode=numa"));
    put(FIRST_GPU "/numa_status", "");
    put(SECOND_GPU "/numa_status", "");
    assert_non_null(strstr(read_properties(), "coherent_mode=driver"));
    assert_string_equal(um_platform_addressing(root), "ats");
}

static void a_gpu_before_turing_is_known_by_its_pci_id(void **state) {
    (void)state;
    put("/proc/driver/nvidia/gpus/0000:3b:00.0/information", "");
    assert_false(um_platform_has_gpu_before_turing(root));
    put("/sys/bus/pci/devices/0000:3b:00.0/device", "0x2335\n");
    assert_false(um_platform_has_gpu_before_turing(root));
    put("/sys/bus/pci/devices/0000:3b:00.0/device", "0x1db5\n");
    assert_true(um_platform_has_gpu_before_turing(root));
}

static void hmm_and_each_thing_that_it_needs(void **state) {
    (void)state;
    put_hmm_machine();
    assert_string_equal(read_properties(),
                        "driver.version=550.54.15 nvidia_uvm.uvm_disable_hmm=N ");
    assert_string_equal(um_platform_addressing(root), "hmm");
    const char *const obstacles[][2] = {
        {TUNABLES "/uvm_disable_hmm", "Y\n"},
        {"/proc/sys/kernel/osrelease", "5.15.0\n"},
        {BANNER, "NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.54.15  Tue Mar  5\n"},
        {BANNER, "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  525.60.13  Release\n"},
    };
    for (size_t i = 0; i < sizeof obstacles / sizeof *obstacles; i++) {
        put_hmm_machine();
        put(obstacles[i][0], obstacles[i][1]);
        assert_string_equal(um_platform_addressing(root), "none");
    }
}

static void no_driver_gives_no_guess(void **state) {
    (void)state;
    assert_string_equal(read_properties(), "");
    assert_null(um_platform_addressing(root));
    assert_false(um_slices_from_maps(root, NULL, 0, &(struct um_node_set){0}));
}

static void put_maps(void) {
    put("/proc/thread-self/maps", "00400000-00800000 rw-p 00000000 00:00 0\n"
                                  "00800000-00c00000 rw-p 00000000 00:00 0   [heap]\n"
                                  "00c00000-01000000 ---p 00000000 00:00 0\n"
                                  "01000000-01400000 rw-s 00000000 00:05 9   /dev/nvidia-uvm\n"
                                  "01400000-01800000 rw-s 00000000 00:05 9   /dev/shm/halo\n");
}

static void slices_share_their_mappings(void **state) {
    (void)state;
    put_maps();
    put("/proc/thread-self/numa_maps",
        "00400000 default anon=64 dirty=64 N0=16 N4=48 kernelpagesize_kB=64\n"
        "00800000 bind:4 heap anon=512 N1=256 N2=256 kernelpagesize_kB=4\n"
        "00c00000 default\n");
    struct um_node_set gpu_nodes = {0};
    um_node_set_add(&gpu_nodes, 4);
    struct um_residency slices[] = {{.address = 4 * MIB, .bytes = 2 * MIB},
                                    {.address = 7 * MIB, .bytes = 3 * MIB},
                                    {.address = 12 * MIB, .bytes = MIB}};
    assert_true(um_slices_from_maps(root, slices, 3, &gpu_nodes));
    const uint64_t expected[][2] = {{MIB / 2, 3 * MIB / 2}, {MIB / 4 + MIB, 3 * MIB / 4}, {0, 0}};
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(slices[i].host_bytes, expected[i][0]);
        assert_int_equal(slices[i].gpu_bytes, expected[i][1]);
    }
}

static void only_ordinary_memory_is_plain(void **state) {
    (void)state;
    put_maps();
    const bool expected[] = {false, true, true, false, false, true, false};
    for (uint64_t i = 0; i < sizeof expected / sizeof *expected; i++)
        assert_int_equal(um_is_plain_memory(root, i * 4 * MIB), expected[i]);
}

#define IN_A_TREE(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_A_TREE(grace_hopper),
        IN_A_TREE(grace_hopper_whose_driver_manages_the_memory),
        IN_A_TREE(from_driver_610_on_that_is_the_default),
        IN_A_TREE(a_gpu_before_turing_is_known_by_its_pci_id),
        IN_A_TREE(hmm_and_each_thing_that_it_needs),
        IN_A_TREE(no_driver_gives_no_guess),
        IN_A_TREE(slices_share_their_mappings),
        IN_A_TREE(only_ordinary_memory_is_plain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
