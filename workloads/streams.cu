/* Three threads launch kernels, a graph, a memset and a prefetch on streams of their own, with no
 * fence, so the work runs after its regions have closed. */
#include "workloads/arrays.h"

#include <string>
#include <thread>

constexpr int LANES = 3;

struct Lane {
    std::string name;
    size_t bytes, count;
    float *input, *output, *history, *flags, *staged;
    cudaStream_t stream;
    cudaGraphExec_t graph;
};

static float *create_array(const Lane &lane, const char *role) {
    float *data = nullptr;
    check(cudaMallocManaged(&data, lane.bytes));
    name_array(data, (lane.name + "." + role).c_str());
    fill_on_host(lane.count, data, 1);
    return data;
}

static void set_up(Lane &lane, int number) {
    const Region region("set_up");
    lane.name = "lane" + std::to_string(number);
    lane.bytes = 2 * MiB + static_cast<size_t>(number) * 512 * KiB;
    lane.count = lane.bytes / sizeof(float);
    lane.input = create_array(lane, "input");
    lane.output = create_array(lane, "output");
    lane.history = create_array(lane, "history");
    lane.flags = create_array(lane, "flags");
    lane.staged = create_array(lane, "staged");
    check(cudaStreamCreate(&lane.stream));

    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(lane.stream, cudaStreamCaptureModeThreadLocal));
    LAUNCH(increment, lane.count / 2, lane.stream, lane.count / 2, lane.history);
    LAUNCH(add, lane.count, lane.stream, lane.count, lane.output, lane.history);
    check(cudaStreamEndCapture(lane.stream, &graph));
    check(cudaGraphInstantiate(&lane.graph, graph, 0));
    check(cudaGraphDestroy(graph));
}

static void submit(const Lane &lane) {
    const Region outer(lane.name.c_str());
    {
        const Region region("produce");
        LAUNCH(fill, lane.count, lane.stream, lane.count, lane.input, 2.0F);
    }
    {
        const Region region("consume");
        LAUNCH(add, lane.count, lane.stream, lane.count, lane.input, lane.output);
    }
    {
        const Region region("replay_graph");
        check(cudaGraphLaunch(lane.graph, lane.stream));
    }
    {
        const Region region("clear");
        check(cudaMemsetAsync(lane.flags, 0, lane.bytes, lane.stream));
    }
    const Region region("stage");
    PREFETCH(lane.staged, lane.bytes, 0, lane.stream);
}

static void finish(const Lane &lane) {
    const Region region("finish");
    verify_on_host(lane.count / 2, lane.history, 5);
    verify_on_host(lane.count, lane.flags, 0);
    check(cudaGraphExecDestroy(lane.graph));
    check(cudaStreamDestroy(lane.stream));
    for (float *data : {lane.input, lane.output, lane.history, lane.flags, lane.staged})
        check(cudaFree(data));
}

int main() {
    Lane lanes[LANES];
    std::thread threads[LANES];
    for (int i = 0; i < LANES; i++)
        set_up(lanes[i], i);
    for (int i = 0; i < LANES; i++)
        threads[i] = std::thread(submit, std::cref(lanes[i]));
    for (std::thread &thread : threads)
        thread.join();
    for (int i = LANES - 1; i >= 0; i--)
        check(cudaStreamSynchronize(lanes[i].stream));
    for (const Lane &lane : lanes)
        finish(lane);
}
