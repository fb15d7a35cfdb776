/* A graph is a list of work, which a launch queues in order. An executable graph is a clone. */
#ifndef UM_SIM_GRAPH_H
#define UM_SIM_GRAPH_H

#include "tests/sim/driver/engine.h"

struct CUgraphNode_st {
    uint64_t id;
    struct sim_work *work;
    CUgraphNode original; /* of a clone; only ever compared */
    CUgraphNode next;
};

struct CUgraph_st {
    CUgraphNode nodes;
    uint32_t id, count;
};

CUgraph sim_graph_create(void);
CUgraphNode sim_graph_add(CUgraph graph, const struct sim_work *work, CUcontext context);
CUgraph sim_graph_clone(CUgraph original, CUcontext context);
void sim_graph_destroy(CUgraph graph, CUcontext context);
void sim_node_change(CUgraphNode node, const struct sim_work *work);

#endif
