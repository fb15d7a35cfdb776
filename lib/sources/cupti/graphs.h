/* Which arrays the kernels of graphs are passed. The arguments are visible only when a node is made
 * or changed, so they are scanned then, and the result is logged at each launch of the graph. */
#ifndef UM_CUPTI_GRAPHS_H
#define UM_CUPTI_GRAPHS_H

#include "lib/sources/cupti/scans.h"

/* Takes the resource callbacks for a node that is created, cloned or destroyed. */
void um_graphs_see_node(CUpti_CallbackId id, const CUpti_GraphData *data);

/* A launch on a stream that is being captured runs nothing, and makes a node. Call the first at its
 * entry. The second returns whether the launch made one, which then has these arguments. */
void um_graphs_begin_launch(void);
bool um_graphs_capture(struct um_thread *thread, const struct um_signature *signature,
                       const struct um_kernel_arguments *arguments);

/* All but the first two run at exit. */
um_call_handler um_on_graph_instantiate_entry, um_on_executable_destroy;
um_call_handler um_on_graph_instantiate_exit, um_on_graph_launch;
um_call_handler um_on_add_kernel_node_v1, um_on_add_kernel_node;
um_call_handler um_on_add_node_v1, um_on_add_node;
um_call_handler um_on_set_kernel_node_v1, um_on_set_kernel_node, um_on_set_node;
um_call_handler um_on_set_executable_kernel_v1, um_on_set_executable_kernel;
um_call_handler um_on_set_executable_node, um_on_set_executable_child, um_on_executable_update;

#endif
