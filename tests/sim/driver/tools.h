/* How the driver talks to CUPTI, which attaches when a tool subscribes. */
#ifndef UM_SIM_TOOLS_H
#define UM_SIM_TOOLS_H

#include <cupti.h>
#include <stdbool.h>
#include <stdint.h>

/* An activity record of any kind, before CUPTI lays it out. */
struct sim_record {
    CUpti_ActivityKind kind;
    uint32_t subkind; /* the counter kind, memory kind or copy kind */
    uint64_t value;   /* the counter's value, bytes, or a kernel's blocks */
    uint64_t start, end, address;
    uint32_t device; /* the GPU; the destination between GPUs */
    uint32_t peer;   /* the source between GPUs; the owner of remotely mapped memory; a thread */
    uint32_t flags; /* the counter's flags, the memory operation, or a copy's two kinds of memory */
    uint32_t correlation, stream;
    uint64_t node; /* of a graph, whose id is the upper half */
    bool is_async; /* of a memory record */
    const char *name;
};

struct sim_tools {
    void (*callback)(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
    /* Never calls the tool, so it may run inside the model. */
    void (*record)(const struct sim_record *record);
    /* Called where the tool may be called: delivers a backlog. */
    void (*poll)(void);
};

struct CUctx_st {
    int device;
    uint32_t id;
    _Atomic bool is_active;
    _Atomic int retains;  /* of a primary context */
    CUcontext supplanted; /* of a created one: what was current before */
};

/* One traced driver call. */
struct sim_call {
    CUpti_CallbackId id;
    CUpti_CallbackData data;
    uint64_t correlation_data;
    CUresult result;
};

/* What has happened to the driver so far; it only moves forwards. */
enum sim_stage {
    SIM_STAGE_LOADED,
    SIM_STAGE_INJECTING,
    SIM_STAGE_INITIALISED,
    SIM_STAGE_HAS_CONTEXT,
    SIM_STAGE_HAS_MANAGED_MEMORY,
    SIM_STAGE_EXITED,
};

enum sim_stage sim_stage(void);
void sim_reach_stage(enum sim_stage stage);

void sim_attach_tools(const struct sim_tools *tools);
void sim_send(const struct sim_record *record);
void sim_poll_tools(void);
void sim_notify_resource(CUpti_CallbackIdResource id, CUcontext context, CUstream stream);

/* The same for a module or a graph's node. */
void sim_notify_about(CUpti_CallbackIdResource id, CUcontext context, void *descriptor);

/* Brackets a call into the tool. Only an API callback may synchronise. */
enum sim_tool_code { SIM_OUTSIDE_TOOL, SIM_IN_API_CALLBACK, SIM_IN_OTHER_CALLBACK };
enum sim_tool_code sim_set_tool_code(enum sim_tool_code code);

/* Fails the test inside a callback; else says whether the driver can be used. */
CUresult sim_check_call(bool is_synchronisation);

void sim_call_enter(struct sim_call *call, CUcontext context);
CUresult sim_call_exit(struct sim_call *call, CUresult result);

#define SIM_CALLBACK_ID(name) CUPTI_DRIVER_TRACE_CBID_##name

#endif
