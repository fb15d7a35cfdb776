/* Instantiating a graph clones its nodes, and a kernel's record carries the id of the clone. So an
 * executable graph is the list of the kernel nodes that were cloned during that call. A node that
 * we miss gets no scan, and its kernels count as unscanned. */
#include "lib/sources/cupti/graphs.h"

#include "lib/base/table.h"
#include "lib/sources/cupti/library.h"

#include <stdlib.h>

struct node {
    uint64_t handle; /* in an executable graph, that of the node from which it was cloned */
    const void *graph;
    uint64_t id;    /* CUPTI's; only in an executable graph */
    uint64_t order; /* of creation */
    uint64_t name_hash;
    struct um_array_set set; /* it owns the arrays */
};

struct executable {
    uint64_t handle;
    struct um_table nodes;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct um_table nodes = {.entry_size = sizeof(struct node)};
static struct um_table executables = {.entry_size = sizeof(struct executable)};
static uint64_t last_order;

static _Thread_local CUgraphNode created_node;
static _Thread_local struct um_table clones; /* has an entry size only during an instantiation */

static const struct um_array_set unseen = {.outcome = UM_UNSCANNED_GRAPH};

static void lock(struct um_shield *shield) {
    um_shield_raise(shield);
    pthread_mutex_lock(&mutex);
}

static void unlock(const struct um_shield *shield) {
    pthread_mutex_unlock(&mutex);
    um_shield_lower(shield);
}

static void give_set(struct node *node, uint64_t name_hash, const struct um_array_set *set) {
    const size_t bytes = set->count * sizeof *set->arrays;
    struct um_array *const arrays = bytes ? malloc(bytes) : NULL;
    free(node->set.arrays);
    node->name_hash = name_hash;
    node->set = bytes && !arrays ? (struct um_array_set){.outcome = UM_UNSCANNED_LIMIT} : *set;
    node->set.arrays = arrays ? memcpy(arrays, set->arrays, bytes) : NULL;
}

static void drop_nodes(struct um_table *table) {
    for (struct node *node = NULL; (node = um_table_next(table, node));)
        free(node->set.arrays);
    um_table_finish(table);
}

static void create_node(const CUpti_GraphData *data) {
    struct node *const node = um_table_put(&nodes, (uint64_t)data->node);
    if (node) {
        node->graph = data->graph;
        node->order = ++last_order;
        give_set(node, 0, &unseen);
    }
    created_node = data->node;
}

static void clone_node(const CUpti_GraphData *data, uint64_t id) {
    const struct node *const found = um_table_find(&nodes, (uint64_t)data->originalNode);
    if (!found || data->node == data->originalNode)
        return;
    const struct node original = *found;
    struct node *const copy = clones.entry_size ? um_table_put(&clones, original.handle)
                                                : um_table_put(&nodes, (uint64_t)data->node);
    if (!copy)
        return;
    copy->graph = data->graph;
    copy->order = original.order;
    give_set(copy, original.name_hash, &original.set);
    copy->id = id;
}

static void destroy_node(CUgraphNode handle) {
    struct node *const node = um_table_find(&nodes, (uint64_t)handle);
    if (node) {
        free(node->set.arrays);
        um_table_remove(&nodes, node);
    }
}

void um_graphs_see_node(CUpti_CallbackId id, const CUpti_GraphData *data) {
    if (!data)
        return;
    /* Not under our lock, for which CUPTI may be waiting with its own on another thread. */
    uint64_t node_id = 0;
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED && clones.entry_size &&
        um_cupti.GetGraphNodeId(data->node, &node_id) != CUPTI_SUCCESS)
        node_id = 0;
    struct um_shield shield;
    lock(&shield);
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED)
        clone_node(data, node_id);
    else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING)
        destroy_node(data->node);
    else if (data->nodeType == CU_GRAPH_NODE_TYPE_KERNEL && !clones.entry_size)
        create_node(data);
    unlock(&shield);
}

static struct um_table *nodes_of(CUgraphExec handle) {
    struct executable *const executable = um_table_find(&executables, (uint64_t)handle);
    return executable ? &executable->nodes : NULL;
}

/* Stores which arrays a node's kernel is passed. `executable` is NULL for a node of an ordinary
 * graph. */
static void scan_node(struct um_thread *thread, CUgraphExec executable, CUgraphNode handle,
                      const struct um_signature *signature,
                      const struct um_kernel_arguments *arguments) {
    struct um_array_set set = um_scan_begin(thread);
    um_scan_add(&set, arguments);
    struct um_shield shield;
    lock(&shield);
    const struct um_table *const table = executable ? nodes_of(executable) : &nodes;
    struct node *const node = table ? um_table_find(table, (uint64_t)handle) : NULL;
    if (node)
        give_set(node, signature->name_hash, &set);
    unlock(&shield);
}

void um_graphs_begin_launch(void) {
    created_node = NULL;
}

bool um_graphs_capture(struct um_thread *thread, const struct um_signature *signature,
                       const struct um_kernel_arguments *arguments) {
    if (created_node)
        scan_node(thread, NULL, created_node, signature, arguments);
    return created_node != NULL;
}

enum version { FIRST_VERSION, LATER_VERSION };

/* Later versions of the parameters add `kern`, which names the kernel where `func` is NULL. */
static void set_kernel(const struct um_driver_call *call, CUgraphExec executable, CUgraphNode node,
                       const void *given, enum version version) {
    const CUDA_KERNEL_NODE_PARAMS_v1 *const first = given;
    const void *handle = first->func;
    if (!handle && version == LATER_VERSION)
        handle = ((const CUDA_KERNEL_NODE_PARAMS_v2 *)given)->kern;
    const struct um_signature *const signature = um_signature_of(handle, NULL);
    struct um_kernel_arguments arguments;
    um_kernel_arguments_locate(&arguments, signature, first->kernelParams, first->extra);
    scan_node(call->thread, executable, node, signature, &arguments);
}

static void add_kernel(const struct um_driver_call *call, enum version version) {
    const cuGraphAddKernelNode_v2_params *const params = call->params;
    if (um_call_has_succeeded(call))
        set_kernel(call, NULL, *params->phGraphNode, params->nodeParams, version);
}

static void change_kernel(const struct um_driver_call *call, enum version version) {
    const cuGraphKernelNodeSetParams_v2_params *const params = call->params;
    if (um_call_has_succeeded(call))
        set_kernel(call, NULL, params->hNode, params->nodeParams, version);
}

static void change_executable_kernel(const struct um_driver_call *call, enum version version) {
    const cuGraphExecKernelNodeSetParams_v2_params *const params = call->params;
    if (um_call_has_succeeded(call))
        set_kernel(call, params->hGraphExec, params->hNode, params->nodeParams, version);
}

#define BOTH_VERSIONS(handler, function)                   \
    void handler##_v1(const struct um_driver_call *call) { \
        function(call, FIRST_VERSION);                     \
    }                                                      \
    void handler(const struct um_driver_call *call) {      \
        function(call, LATER_VERSION);                     \
    }
BOTH_VERSIONS(um_on_add_kernel_node, add_kernel)
BOTH_VERSIONS(um_on_set_kernel_node, change_kernel)
BOTH_VERSIONS(um_on_set_executable_kernel, change_executable_kernel)

static void forget_sets(const struct um_table *table) {
    for (struct node *node = NULL; table && (node = um_table_next(table, node));)
        give_set(node, 0, &unseen);
}

/* We cannot tell which nodes came from the replaced child graph, so the scans of all nodes are
 * dropped. */
static void replace_child(CUgraphExec executable) {
    struct um_shield shield;
    lock(&shield);
    forget_sets(nodes_of(executable));
    unlock(&shield);
}

static void set_any_node(const struct um_driver_call *call, CUgraphExec executable,
                         CUgraphNode node, const struct um_node_params *given) {
    if (given->type == CU_GRAPH_NODE_TYPE_KERNEL)
        set_kernel(call, executable, node, &given->kernel, LATER_VERSION);
    else if (given->type == CU_GRAPH_NODE_TYPE_GRAPH && executable)
        replace_child(executable);
}

void um_on_add_node_v1(const struct um_driver_call *call) {
    const struct um_add_node_params *const params = call->params;
    if (um_call_has_succeeded(call))
        set_any_node(call, NULL, *params->phGraphNode, params->nodeParams);
}

void um_on_add_node(const struct um_driver_call *call) {
    const struct um_add_node_v2_params *const params = call->params;
    if (um_call_has_succeeded(call))
        set_any_node(call, NULL, *params->phGraphNode, params->nodeParams);
}

void um_on_set_node(const struct um_driver_call *call) {
    const struct um_set_node_params *const params = call->params;
    if (um_call_has_succeeded(call))
        set_any_node(call, NULL, params->hNode, params->nodeParams);
}

void um_on_set_executable_node(const struct um_driver_call *call) {
    const struct um_set_executable_node_params *const params = call->params;
    if (um_call_has_succeeded(call))
        set_any_node(call, params->hGraphExec, params->hNode, params->nodeParams);
}

void um_on_set_executable_child(const struct um_driver_call *call) {
    const cuGraphExecChildGraphNodeSetParams_params *const params = call->params;
    if (um_call_has_succeeded(call))
        replace_child(params->hGraphExec);
}

static int compare_orders(const void *left, const void *right) {
    const uint64_t a = (*(struct node *const *)left)->order;
    const uint64_t b = (*(struct node *const *)right)->order;
    return (a > b) - (a < b);
}

/* The nodes of one graph, or of all for NULL, in order of creation. The caller frees the list. */
static struct node **in_order(const struct um_table *table, const void *graph, size_t *count) {
    struct node **const list = calloc(table->count + 1, sizeof(struct node *));
    *count = 0;
    for (struct node *node = NULL; list && (node = um_table_next(table, node));) {
        if (!graph || node->graph == graph)
            list[(*count)++] = node;
    }
    if (list)
        qsort(list, *count, sizeof(struct node *), compare_orders);
    return list;
}

/* CUDA pairs the nodes of two graphs that were built by the same calls in the same order. Where the
 * kernels in that order differ, we cannot tell how it paired them. */
static bool update(const struct um_table *target, CUgraph graph) {
    size_t count, given_count;
    struct node **const old = in_order(target, NULL, &count);
    struct node **const given = in_order(&nodes, graph, &given_count);
    bool is_paired = old && given && count == given_count;
    for (size_t i = 0; is_paired && i < count; i++) {
        is_paired = old[i]->name_hash == given[i]->name_hash;
        give_set(old[i], given[i]->name_hash, &given[i]->set);
    }
    free(old);
    free(given);
    return is_paired;
}

/* Both versions of the call begin with the same parameters. */
void um_on_executable_update(const struct um_driver_call *call) {
    const cuGraphExecUpdate_v2_params *const params = call->params;
    if (!um_call_has_succeeded(call))
        return;
    struct um_shield shield;
    lock(&shield);
    const struct um_table *const target = nodes_of(params->hGraphExec);
    if (target && !update(target, params->hGraph))
        forget_sets(target);
    unlock(&shield);
}

void um_on_graph_instantiate_entry(const struct um_driver_call *call) {
    (void)call;
    clones = (struct um_table){.entry_size = sizeof(struct node)};
}

/* Every version of the call has the new executable graph as its first parameter. */
void um_on_graph_instantiate_exit(const struct um_driver_call *call) {
    const cuGraphInstantiateWithFlags_params *const params = call->params;
    struct um_shield shield;
    lock(&shield);
    struct executable *const executable =
        um_call_has_succeeded(call) ? um_table_put(&executables, (uint64_t)*params->phGraphExec)
                                    : NULL;
    drop_nodes(executable ? &executable->nodes : &clones);
    if (executable)
        executable->nodes = clones;
    clones = (struct um_table){0};
    unlock(&shield);
}

void um_on_executable_destroy(const struct um_driver_call *call) {
    const cuGraphExecDestroy_params *const params = call->params;
    struct um_shield shield;
    lock(&shield);
    struct executable *const executable = um_table_find(&executables, (uint64_t)params->hGraphExec);
    if (executable) {
        drop_nodes(&executable->nodes);
        um_table_remove(&executables, executable);
    }
    unlock(&shield);
}

void um_on_graph_launch(const struct um_driver_call *call) {
    const cuGraphLaunch_params *const params = call->params;
    if (!um_call_has_succeeded(call) || !um_launch_was_logged(call))
        return;
    pthread_mutex_lock(&mutex);
    const struct um_table *const table = nodes_of(params->hGraph);
    for (const struct node *node = NULL; table && (node = um_table_next(table, node));) {
        if (node->id != 0)
            um_scan_log(call->thread,
                        (struct um_scan_subject){*call->data->correlationData,
                                                 um_node_number(node->id),
                                                 call->data->correlationId},
                        &node->set);
    }
    pthread_mutex_unlock(&mutex);
}
