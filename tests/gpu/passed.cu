/* Passes pinned buffers to kernels in each way that the collector reads, and uses no managed
 * memory. For each kernel it prints the way and the buffers that it is passed. */
#include "workloads/arrays.h"

#include <cinttypes>
#ifdef __CUDACC__
#include <cuda.h>
#include <dlfcn.h>
#endif

constexpr size_t COUNT = 256;

__global__ void copy_one(size_t index, const float *from, float *to) {
    if (thread_index() == 0)
        to[index] = from[index];
}

static void tell(const char *way, const void *first, const void *second) {
    std::printf("%s: %" PRIuPTR " %" PRIuPTR "\n", way, reinterpret_cast<uintptr_t>(first),
                reinterpret_cast<uintptr_t>(second));
}

static void run(cudaGraph_t graph, cudaStream_t stream) {
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiate(&executable, graph, 0ULL));
    check(cudaGraphLaunch(executable, stream));
    check(cudaStreamSynchronize(stream));
    check(cudaGraphExecDestroy(executable));
    check(cudaGraphDestroy(graph));
}

#ifdef __CUDACC__
struct Functor {
    float *first;
    char filling[2000];
    float *last;
};

__constant__ Functor constant_functor;

__global__ void by_value(char flag, Functor functor) {
    *functor.last = *functor.first + flag;
}

/* Kokkos's names and calls, which show whether its functors' copies can be seen. */
__global__ void cuda_parallel_launch_constant_memory() {
    *constant_functor.last = *constant_functor.first;
}

__global__ void cuda_parallel_launch_global_memory(const Functor *functor) {
    *functor->last = *functor->first;
}

static void launch_functors(float *a, float *b, cudaStream_t stream) {
    const Functor functor = {a, {}, b};
    by_value<<<1, 1, 0, stream>>>(1, functor);
    tell("functor by value", a, b);
    Functor *staging = nullptr, *scratch = nullptr;
    check(cudaMallocHost(&staging, sizeof functor));
    check(cudaMalloc(&scratch, sizeof functor));
    *staging = functor;
    check(cudaMemcpyToSymbolAsync(constant_functor, staging, sizeof functor, 0,
                                  cudaMemcpyHostToDevice, stream));
    cuda_parallel_launch_constant_memory<<<1, 1, 0, stream>>>();
    tell("functor in a constant", a, b);
    check(cudaMemcpyAsync(scratch, &functor, sizeof functor, cudaMemcpyDefault, stream));
    cuda_parallel_launch_global_memory<<<1, 1, 0, stream>>>(scratch);
    tell("functor in scratch", a, b);
    check(cudaStreamSynchronize(stream));
}

__global__ void only_in_a_node(const float *from, float *to) {
    *to = *from;
}

static void launch_added_node(float *a, float *b, cudaStream_t stream) {
    void *arguments[] = {&a, &b};
    const cudaKernelNodeParams kernel = {
        reinterpret_cast<void *>(only_in_a_node), dim3(1), dim3(1), 0, arguments, nullptr};
    cudaGraph_t graph = nullptr;
    cudaGraphNode_t node = nullptr;
    check(cudaGraphCreate(&graph, 0));
    check(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
    run(graph, stream);
    tell("added node", a, b);
}

/* The runtime has loaded the driver already, so the program need not link it. */
#define DRIVER(name, ...)                                                                      \
    require(reinterpret_cast<decltype(&name)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))( \
                __VA_ARGS__) == CUDA_SUCCESS,                                                  \
            #name " failed")

static void launch_compiled_at_run_time(float *a, float *b, cudaStream_t stream) {
    static const char ptx[] = ".version 7.0\n.target sm_60\n.address_size 64\n"
                              ".visible .entry jit(.param .u64 from, .param .u64 to) {\n"
                              "  .reg .u64 p, q; .reg .f32 x;\n"
                              "  ld.param.u64 p, [from]; ld.param.u64 q, [to];\n"
                              "  ld.f32 x, [p]; st.f32 [q], x; ret;\n}\n";
    CUmodule module = nullptr;
    CUfunction function = nullptr;
    void *arguments[] = {&a, &b};
    DRIVER(cuModuleLoadData, &module, ptx);
    DRIVER(cuModuleGetFunction, &function, module, "jit");
    DRIVER(cuLaunchKernel, function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr);
    tell("JIT", a, b);
}
#endif

int main() {
    static float own[COUNT];
    float *a = nullptr, *b = nullptr, *c = own;
    check(cudaMallocHost(&a, sizeof own));
    check(cudaHostAlloc(&b, sizeof own, cudaHostAllocMapped));
    check(cudaHostRegister(c, sizeof own, cudaHostRegisterMapped));
    cudaStream_t stream = nullptr;
    check(cudaStreamCreate(&stream));
    LAUNCH(copy_one, 1, stream, size_t{1}, a + 1, c);
    tell("launch", a, c);

    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    LAUNCH(copy_one, 1, stream, size_t{2}, a, b);
    tell("first captured node", a, b);
    LAUNCH(copy_one, 1, stream, size_t{3}, b, c);
    tell("second captured node", b, c);
    check(cudaStreamEndCapture(stream, &graph));
    run(graph, stream);
#ifdef __CUDACC__
    launch_added_node(a, c, stream);
    launch_functors(b, c, stream);
    launch_compiled_at_run_time(a, b, stream);
#endif
    check(cudaDeviceSynchronize());
}
