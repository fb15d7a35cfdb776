/* Dependencies are ignored: nodes run in the order in which they were added. */
#include "tests/sim/driver/api.h"
#include "tests/sim/driver/graph.h"

CUresult cuGraphCreate(CUgraph *graph, unsigned int flags) {
    SIM_ENTER(cuGraphCreate, graph, flags);
    *graph = sim_graph_create();
    return sim_call_exit(&call, CUDA_SUCCESS);
}

static CUresult add_kernel(const struct sim_call *call, CUgraphNode *node, CUgraph graph,
                           const CUDA_KERNEL_NODE_PARAMS *launch) {
    struct sim_work work;
    SIM_RETURN_ON_ERROR(sim_kernel_work(call, launch, &work));
    *node = sim_graph_add(graph, &work, call->data.context);
    return CUDA_SUCCESS;
}

static CUresult change_kernel(const struct sim_call *call, CUgraphNode node,
                              const CUDA_KERNEL_NODE_PARAMS *launch) {
    struct sim_work work;
    SIM_RETURN_ON_ERROR(node ? sim_kernel_work(call, launch, &work) : CUDA_ERROR_INVALID_VALUE);
    sim_node_change(node, &work);
    return CUDA_SUCCESS;
}

static CUgraphNode clone_of(CUgraphExec executable, CUgraphNode original) {
    CUgraphNode node = ((CUgraph)executable)->nodes;
    while (node && node->original != original)
        node = node->next;
    return node;
}

/* Only kernels can be given this way. The third version of their parameters is like the second. */
static const CUDA_KERNEL_NODE_PARAMS *kernel_in(const CUgraphNodeParams *given) {
    sim_require(given->type == CU_GRAPH_NODE_TYPE_KERNEL, "a node that is not simulated");
    return (const CUDA_KERNEL_NODE_PARAMS *)&given->kernel;
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS *launch) {
    SIM_ENTER(cuGraphAddKernelNode_v2, node, graph, dependencies, count, launch);
    return sim_call_exit(&call, add_kernel(&call, node, graph, launch));
}

CUresult cuGraphAddNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                        const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *given) {
    SIM_ENTER(cuGraphAddNode_v2, node, graph, dependencies, edges, count, given);
    return sim_call_exit(&call, add_kernel(&call, node, graph, kernel_in(given)));
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *launch) {
    SIM_ENTER(cuGraphKernelNodeSetParams_v2, node, launch);
    return sim_call_exit(&call, change_kernel(&call, node, launch));
}

CUresult cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams *given) {
    SIM_ENTER(cuGraphNodeSetParams, node, given);
    return sim_call_exit(&call, change_kernel(&call, node, kernel_in(given)));
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS *launch) {
    SIM_ENTER(cuGraphExecKernelNodeSetParams_v2, executable, node, launch);
    return sim_call_exit(&call, change_kernel(&call, clone_of(executable, node), launch));
}

CUresult cuGraphExecNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                  CUgraphNodeParams *given) {
    SIM_ENTER(cuGraphExecNodeSetParams, executable, node, given);
    return sim_call_exit(&call, change_kernel(&call, clone_of(executable, node), kernel_in(given)));
}

CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph,
                           CUgraphExecUpdateResultInfo *result) {
    SIM_ENTER(cuGraphExecUpdate_v2, executable, graph, result);
    if (((CUgraph)executable)->count != graph->count)
        return sim_call_exit(&call, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    CUgraphNode node = ((CUgraph)executable)->nodes;
    for (CUgraphNode given = graph->nodes; given; given = given->next, node = node->next)
        sim_node_change(node, given->work);
    *result = (CUgraphExecUpdateResultInfo){.result = CU_GRAPH_EXEC_UPDATE_SUCCESS};
    return sim_call_exit(&call, CUDA_SUCCESS);
}

CUresult cuGraphClone(CUgraph *clone, CUgraph original) {
    SIM_ENTER(cuGraphClone, clone, original);
    *clone = sim_graph_clone(original, call.data.context);
    return sim_call_exit(&call, CUDA_SUCCESS);
}

CUresult cuGraphInstantiate(CUgraphExec *executable, CUgraph graph, unsigned long long flags) {
    SIM_ENTER(cuGraphInstantiateWithFlags, executable, graph, flags);
    *executable = (CUgraphExec)sim_graph_clone(graph, call.data.context);
    return sim_call_exit(&call, CUDA_SUCCESS);
}

CUresult cuGraphDestroy(CUgraph graph) {
    SIM_ENTER(cuGraphDestroy, graph);
    sim_graph_destroy(graph, call.data.context);
    return sim_call_exit(&call, CUDA_SUCCESS);
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
    SIM_ENTER(cuGraphExecDestroy, executable);
    sim_graph_destroy((CUgraph)executable, call.data.context);
    return sim_call_exit(&call, CUDA_SUCCESS);
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    SIM_ENTER_STREAM(cuGraphLaunch, _ptsz, executable, stream);
    CUresult result = CUDA_SUCCESS;
    for (CUgraphNode node = ((CUgraph)executable)->nodes; node; node = node->next) {
        struct sim_work work = *node->work;
        work.record.node = node->id;
        result = sim_submit(&call, stream, work);
    }
    return sim_call_exit(&call, result);
}
