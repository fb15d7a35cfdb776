#include "tests/sim/driver/graph.h"

#include "tests/sim/driver/settings.h"

#include <stdlib.h>

static _Atomic uint32_t last_graph;

CUgraph sim_graph_create(void) {
    CUgraph graph = sim_checked(calloc(1, sizeof *graph));
    graph->id = ++last_graph;
    return graph;
}

static void notify(CUpti_CallbackIdResource id, CUgraph graph, CUgraphNode node,
                   CUcontext context) {
    const bool is_kernel = node->work->record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    sim_notify_about(id, context,
                     &(CUpti_GraphData){.graph = graph,
                                        .node = node,
                                        .originalNode = node->original,
                                        .nodeType = is_kernel ? CU_GRAPH_NODE_TYPE_KERNEL
                                                              : CU_GRAPH_NODE_TYPE_MEMCPY});
}

CUgraphNode sim_graph_add(CUgraph graph, const struct sim_work *work, CUcontext context) {
    CUgraphNode *link = &graph->nodes;
    while (*link)
        link = &(*link)->next;
    *link = sim_checked(malloc(sizeof **link));
    **link = (struct CUgraphNode_st){.id = (uint64_t)graph->id << 32 | graph->count++,
                                     .work = sim_work_create(work)};
    notify(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, graph, *link, context);
    return *link;
}

/* As in NVIDIA's sample cuda_graphs_trace, a clone is also reported as created. */
CUgraph sim_graph_clone(CUgraph original, CUcontext context) {
    CUgraph graph = sim_graph_create();
    for (CUgraphNode node = original->nodes; node; node = node->next) {
        CUgraphNode clone = sim_graph_add(graph, node->work, context);
        clone->original = node;
        notify(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, graph, clone, context);
    }
    return graph;
}

void sim_graph_destroy(CUgraph graph, CUcontext context) {
    for (CUgraphNode node = graph->nodes, next; node; node = next) {
        next = node->next;
        notify(CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING, graph, node, context);
        sim_work_destroy(node->work);
        free(node);
    }
    free(graph);
}

void sim_node_change(CUgraphNode node, const struct sim_work *work) {
    sim_work_destroy(node->work);
    node->work = sim_work_create(work);
}
