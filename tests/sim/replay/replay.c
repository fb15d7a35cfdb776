/* Feeds the event file that events.py writes through the simulated CUPTI. */
#include "tests/sim/driver/api.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Raises the callbacks of a call that succeeded, and returns its correlation id. */
static uint32_t replay_call(CUpti_CallbackId id, const char *name, const void *params) {
    struct sim_call call = {.id = id, .data = {.functionName = name, .functionParams = params}};
    sim_call_enter(&call, sim_context());
    sim_call_exit(&call, CUDA_SUCCESS);
    return call.data.correlationId;
}

#define REPLAY_CALL(name, ...) \
    replay_call(SIM_CALLBACK_ID(name), #name, &(name##_params){__VA_ARGS__})

static void replay_operation(struct sim_record *record) {
    record->kind = record->subkind;
    record->stream = SIM_DEFAULT_STREAM;
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        record->correlation = REPLAY_CALL(cuMemcpy, 0);
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET)
        record->correlation = REPLAY_CALL(cuMemsetD8_v2, 0);
    else
        record->correlation = REPLAY_CALL(cuLaunchKernel, 0);
    sim_send(record);
}

static void replay_event(const char *type, struct sim_record *record) {
    CUdeviceptr address = record->address;
    if (strcmp(type, "counter") == 0) {
        record->kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER;
        record->name = NULL;
        sim_send(record);
        sim_poll_tools();
    } else if (strcmp(type, "operation") == 0) {
        replay_operation(record);
    } else if (strcmp(type, "allocate") == 0) {
        REPLAY_CALL(cuMemAllocManaged, &address, record->value, CU_MEM_ATTACH_GLOBAL);
    } else if (strcmp(type, "free") == 0) {
        REPLAY_CALL(cuMemFree_v2, address);
    } else if (strcmp(type, "static") == 0) {
        record->kind = CUPTI_ACTIVITY_KIND_MEMORY2;
        record->subkind = CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC;
        record->flags = CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION;
        record->name = NULL;
        sim_send(record);
    } else {
        errx(2, "unknown event type %s", type);
    }
}

static void replay_file(FILE *file) {
    const uint64_t shift = sim_now();
    uint64_t latest = shift;
    char *line = NULL;
    size_t capacity = 0;
    for (size_t number = 1; getline(&line, &capacity, file) > 0; number++) {
        struct sim_record record = {0};
        char type[16];
        int name_offset = 0;
        if (sscanf(line,
                   "%15s %" SCNu64 " %" SCNu64 " %" SCNu64 " %" SCNu64 " %" SCNu32 " %" SCNu32
                   " %" SCNu32 " %" SCNu32 " %n",
                   type, &record.start, &record.end, &record.address, &record.value,
                   &record.subkind, &record.device, &record.peer, &record.flags, &name_offset) != 9)
            errx(2, "line %zu is not an event", number);
        line[strcspn(line, "\n")] = '\0';
        record.name = line + name_offset;
        record.start += shift;
        record.end += record.end ? shift : 0;
        latest = record.start > latest ? record.start : latest;
        latest = record.end > latest ? record.end : latest;
        sim_set_clock(record.start);
        replay_event(type, &record);
    }
    sim_set_clock(latest);
    free(line);
}

int main(int argc, char **argv) {
    if (argc != 2)
        errx(2, "usage: replay EVENT_FILE");
    FILE *file = fopen(argv[1], "r");
    if (!file)
        err(2, "%s", argv[1]);
    CUcontext context;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context))
        errx(1, "the simulated GPU did not start");
    replay_file(file);
    fclose(file);
    return 0;
}
