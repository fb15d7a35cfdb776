#include "lib/base/platform.h"

#include "lib/base/system_files.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GPUS "/proc/driver/nvidia/gpus"
#define TUNABLES "/sys/module/nvidia_uvm/parameters"
#define DRIVER_BANNER "/proc/driver/nvidia/version"
#define GRACE_SOC_ID "jep106:036b:0241"

enum { FIRST_DRIVER_TO_MANAGE_MEMORY = 610, FIRST_TURING_PCI_ID = 0x1e00 };

void um_node_set_add(struct um_node_set *set, long node) {
    if (node >= 0 && node < UM_NUMA_NODES_MAX)
        set->words[node / 64] |= UINT64_C(1) << (node % 64);
}

bool um_node_set_holds(const struct um_node_set *set, long node) {
    return node >= 0 && node < UM_NUMA_NODES_MAX && (set->words[node / 64] >> (node % 64) & 1);
}

static bool is_empty(const struct um_node_set *set) {
    static const struct um_node_set empty;
    return memcmp(set, &empty, sizeof empty) == 0;
}

static bool gpu_field(const char *root, const char *gpu, const char *file, const char *key,
                      struct um_file_text *out) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", gpu, file);
    return um_file_field(root, path, key, out);
}

static int32_t node_of(const char *root, const char *gpu) {
    struct um_file_text field;
    if (gpu_field(root, gpu, "numa_status", "Status", &field) && !strcmp(field.text, "disabled"))
        return -1;
    if (!gpu_field(root, gpu, "numa_status", "Node", &field) ||
        !isdigit((unsigned char)field.text[0]))
        return -1;
    const long node = strtol(field.text, NULL, 10);
    return node < UM_NUMA_NODES_MAX ? (int32_t)node : -1;
}

/* The driver spells a UUID "GPU-xxxxxxxx-xxxx-...". */
static bool is_same_uuid(const char *spelled, struct um_text uuid) {
    size_t matched = 0;
    for (const char *c = strchr(spelled, '-'); c && *c; c++) {
        if (*c == '-')
            continue;
        if (matched == uuid.length ||
            tolower((unsigned char)*c) != tolower((unsigned char)uuid.data[matched++]))
            return false;
    }
    return matched > 0 && matched == uuid.length;
}

struct gpu_search {
    const char *root;
    struct um_text uuid;
    int32_t node;
    struct um_node_set *nodes;
};

static void match_gpu(const char *path, const char *name, void *context) {
    (void)name;
    struct gpu_search *search = context;
    struct um_file_text uuid;
    if (gpu_field(search->root, path, "information", "GPU UUID", &uuid) &&
        is_same_uuid(uuid.text, search->uuid))
        search->node = node_of(search->root, path);
}

int32_t um_platform_gpu_node(const char *root, struct um_text uuid) {
    struct gpu_search search = {.root = root, .uuid = uuid, .node = -1};
    um_folder_entries(root, GPUS, match_gpu, &search);
    return search.node;
}

static void add_gpu(const char *path, const char *name, void *context) {
    (void)name;
    struct gpu_search *search = context;
    um_node_set_add(search->nodes, node_of(search->root, path));
}

void um_platform_gpu_nodes(const char *root, struct um_node_set *nodes) {
    struct gpu_search search = {.root = root, .nodes = nodes};
    um_folder_entries(root, GPUS, add_gpu, &search);
}

static bool has_gpu_node(const char *root) {
    struct um_node_set nodes = {0};
    um_platform_gpu_nodes(root, &nodes);
    return !is_empty(&nodes);
}

static bool driver_version(const char *root, struct um_file_text *out) {
    if (um_file_read(root, "/sys/module/nvidia/version", out))
        return true;
    struct um_file_text banner;
    if (!um_file_field(root, DRIVER_BANNER, "NVRM version", &banner))
        return false;
    char *rest;
    for (char *word = strtok_r(banner.text, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        if (strchr(word, '.') && word[strspn(word, "0123456789.")] == '\0') {
            snprintf(out->text, sizeof out->text, "%s", word);
            return true;
        }
    }
    return false;
}

long um_platform_driver_release(const char *root) {
    struct um_file_text version;
    return driver_version(root, &version) ? strtol(version.text, NULL, 10) : 0;
}

struct old_gpu_search {
    const char *root;
    bool has_found;
};

static void check_age(const char *path, const char *name, void *context) {
    (void)path;
    struct old_gpu_search *search = context;
    char id_file[PATH_MAX];
    snprintf(id_file, sizeof id_file, "/sys/bus/pci/devices/%s/device", name);
    struct um_file_text id;
    search->has_found |=
        um_file_read(search->root, id_file, &id) && strtol(id.text, NULL, 16) < FIRST_TURING_PCI_ID;
}

bool um_platform_has_gpu_before_turing(const char *root) {
    struct old_gpu_search search = {.root = root};
    um_folder_entries(root, GPUS, check_age, &search);
    return search.has_found;
}

static bool is_grace(const char *root) {
    struct um_file_text soc;
    return um_file_read(root, "/sys/devices/soc0/soc_id", &soc) && !strcmp(soc.text, GRACE_SOC_ID);
}

/* Whether the driver, and not Linux, manages the GPU's memory; asked where no NUMA node is a GPU's.
 * The setting reads empty where the driver's default applies. */
static bool is_driver_managed(const char *root) {
    struct um_file_text mode = {""};
    um_file_field(root, "/proc/driver/nvidia/params", "CoherentGPUMemoryMode", &mode);
    return strstr(mode.text, "driver") ||
           (!strstr(mode.text, "numa") && is_grace(root) &&
            um_platform_driver_release(root) >= FIRST_DRIVER_TO_MANAGE_MEMORY);
}

static bool has_ats(const char *root) {
    return um_file_number(root, TUNABLES "/uvm_ats_mode", 1) != 0 &&
           (has_gpu_node(root) || (is_grace(root) && is_driver_managed(root)));
}

/* HMM takes the open kernel module from 535 on, and Linux 6.1 or later. */
static bool has_hmm(const char *root, const char *version) {
    struct um_file_text file;
    if (strtol(version, NULL, 10) < 535 ||
        !um_file_read(root, TUNABLES "/uvm_disable_hmm", &file) || !strchr("N0", file.text[0]))
        return false;
    if (!um_file_read(root, DRIVER_BANNER, &file) || !strstr(file.text, "Open Kernel Module") ||
        !um_file_read(root, "/proc/sys/kernel/osrelease", &file))
        return false;
    char *dot;
    const long major = strtol(file.text, &dot, 10);
    return major > 6 || (major == 6 && *dot == '.' && strtol(dot + 1, NULL, 10) >= 1);
}

const char *um_platform_addressing(const char *root) {
    struct um_file_text version;
    if (!driver_version(root, &version))
        return NULL;
    if (has_ats(root))
        return "ats";
    return has_hmm(root, version.text) ? "hmm" : "none";
}

struct tunable_walk {
    const char *root;
    um_property_visitor *visit;
    void *context;
};

static void visit_tunable(const char *path, const char *name, void *context) {
    const struct tunable_walk *walk = context;
    struct um_file_text value;
    char key[sizeof UM_PROPERTY_TUNABLE_PREFIX + NAME_MAX];
    snprintf(key, sizeof key, UM_PROPERTY_TUNABLE_PREFIX "%s", name);
    if (um_file_read(walk->root, path, &value))
        walk->visit(key, value.text, walk->context);
}

void um_platform_properties(const char *root, um_property_visitor *visit, void *context) {
    struct um_file_text value;
    if (driver_version(root, &value))
        visit(UM_PROPERTY_DRIVER_VERSION, value.text, context);
    if (has_gpu_node(root))
        visit(UM_PROPERTY_COHERENT_MODE, "numa", context);
    else if (is_driver_managed(root))
        visit(UM_PROPERTY_COHERENT_MODE, "driver", context);
    if (um_file_read(root, "/proc/sys/kernel/numa_balancing", &value))
        visit(UM_PROPERTY_NUMA_BALANCING, value.text, context);
    struct tunable_walk walk = {.root = root, .visit = visit, .context = context};
    um_folder_entries(root, TUNABLES, visit_tunable, &walk);
}
