/* Launches kernels in every way, on every kind of memory. The first argument names a scenario.
 * Where the ledger cannot know what a kernel is passed, it prints "KERNEL ADDRESS..." itself. */
#include "tests/hosts/host.h"
#include "tests/sim/driver/cubin.h"
#include "tests/sim/sim.h"

#include <cuda.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define OK(call) REQUIRE((call) == 0)
#define SHAPE 1, 1, 1, 1, 1, 1, 0

enum { MIB = 1 << 20, WORDS = 6, HEADER_BYTES = 128 };

struct words {
    const void *at[WORDS];
};

static void nothing(void *argument, size_t threads) {
    (void)argument, (void)threads;
}

static const struct sim_kernel take = {"take", nothing, sizeof(struct words)};
static const struct sim_kernel other = {"other", nothing, sizeof(struct words)};
static CUstream stream;
static char *managed, *pinned, *device;

static char *pin(size_t bytes) {
    void *memory = NULL;
    OK(cuMemAllocHost(&memory, bytes));
    return memory;
}

static void launch_function(CUfunction function, void **arguments) {
    OK(cuLaunchKernel(function, SHAPE, stream, arguments, NULL));
}

static void launch(const struct sim_kernel *kernel, struct words words) {
    launch_function((CUfunction)kernel, (void *[]){&words});
}

static void calls(void) {
    char *const heap = malloc(2 * MIB);
    static char registered[4096];
    OK(cudaHostRegister(registered, sizeof registered, 0));
    launch(&take, (struct words){{managed, pinned + 100, device, (void *)7, managed + 8}});
    launch(&take, (struct words){{registered + 4095, pinned + MIB - 1}});
    launch(&take, (struct words){{device}});
    int reaches_heap;
    OK(cudaDeviceGetAttribute(&reaches_heap, cudaDevAttrPageableMemoryAccess, 0));
    struct words words = {{reaches_heap ? heap : NULL, pinned}};
    size_t bytes = sizeof words;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_BUFFER_POINTER, &words,
                     CU_LAUNCH_PARAM_END};
    const CUlaunchConfig config = {SHAPE, .hStream = stream};
    OK(cuLaunchKernel((CUfunction)&other, SHAPE, stream, NULL, extra));
    OK(cuLaunchKernelEx(&config, (CUfunction)&take, (void *[]){&words}, NULL));
    words.at[1] = managed;
    OK(cuLaunchKernelEx(&config, (CUfunction)&take, NULL, extra));
    OK(cuLaunchCooperativeKernel((CUfunction)&take, SHAPE, stream, (void *[]){&words}));
    REQUIRE(cuLaunchKernel((CUfunction)&take, SHAPE, stream, NULL, NULL) != CUDA_SUCCESS);

    /* The same pointer, while what it points to comes and goes. */
    launch(&take, (struct words){{managed}});
    OK(cudaFree(managed));
    launch(&take, (struct words){{managed}});
    OK(cuStreamSynchronize(stream));
    REQUIRE(host_allocate() == managed);
    launch(&take, (struct words){{managed, managed + HOST_BYTES}});
    OK(cudaHostUnregister(registered));
    free(heap);
}

static CUDA_KERNEL_NODE_PARAMS node_for(const struct sim_kernel *kernel, void **arguments) {
    return (CUDA_KERNEL_NODE_PARAMS){(CUfunction)kernel, SHAPE, .kernelParams = arguments};
}

static CUgraph capture(const char *first, const char *second) {
    CUgraph graph;
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch(&take, (struct words){{first}});
    OK(cuMemsetD8Async((CUdeviceptr)device, 0, 64, stream));
    launch(&take, (struct words){{second}});
    OK(cuStreamEndCapture(stream, &graph));
    return graph;
}

/* Nothing waits, so each change comes while earlier launches are still queued. */
static void graphs(void) {
    CUgraph graph = capture(managed, pinned), clone;
    CUgraphExec executable;
    OK(cuGraphInstantiate(&executable, graph, 0));
    OK(cuGraphDestroy(graph));
    OK(cuGraphLaunch(executable, stream));
    OK(cuGraphLaunch(executable, stream));
    graph = capture(pin(4096), managed);
    OK(cuGraphExecUpdate(executable, graph, &(CUgraphExecUpdateResultInfo){0}));
    OK(cuGraphLaunch(executable, stream));
    OK(cuGraphExecDestroy(executable));

    struct words words = {{pinned}};
    void *arguments[] = {&words};
    const CUDA_KERNEL_NODE_PARAMS kernel = node_for(&take, arguments);
    CUgraphNodeParams any = {CU_GRAPH_NODE_TYPE_KERNEL,
                             .kernel = {(CUfunction)&take, SHAPE, .kernelParams = arguments}};
    CUgraphNode nodes[4];
    for (int i = 0; i < 4; i++)
        OK(i % 2 ? cuGraphAddNode(&nodes[i], graph, NULL, NULL, 0, &any)
                 : cuGraphAddKernelNode(&nodes[i], graph, NULL, 0, &kernel));
    words.at[1] = managed;
    OK(cuGraphKernelNodeSetParams(nodes[0], &kernel));
    OK(cuGraphNodeSetParams(nodes[1], &any));
    OK(cuGraphInstantiate(&executable, graph, 0));
    OK(cuGraphLaunch(executable, stream));
    words.at[0] = pin(8192);
    OK(cuGraphExecKernelNodeSetParams(executable, nodes[2], &kernel));
    OK(cuGraphExecNodeSetParams(executable, nodes[3], &any));
    OK(cuGraphLaunch(executable, stream));
    OK(cuGraphExecDestroy(executable));

    OK(cuGraphClone(&clone, graph));
    OK(cuGraphDestroy(graph));
    OK(cuGraphInstantiate(&executable, clone, 0));
    OK(cuGraphLaunch(executable, stream));
    OK(cuGraphExecDestroy(executable));
    OK(cuGraphDestroy(clone));
}

static void tell(const char *kernel, const void *first, const void *second) {
    printf("%s %" PRIuPTR " %" PRIuPTR "\n", kernel, (uintptr_t)first, (uintptr_t)second);
}

/* Only the graph's launch lies between the profiler's calls. */
static void window(void) {
    CUgraph graph = capture(managed, pinned);
    CUgraphExec executable;
    OK(cuGraphInstantiate(&executable, graph, 0));
    OK(cuGraphLaunch(executable, stream));
    launch(&other, (struct words){{pinned}});
    OK(cuStreamSynchronize(stream));
    OK(cudaProfilerStart());
    OK(cuGraphLaunch(executable, stream));
    OK(cuGraphExecDestroy(executable));
    OK(cuGraphDestroy(graph));
    tell("first", managed, NULL);
    tell("second", pinned, NULL);
}

static CUfunction load_image(const char *image, const char *name) {
    static CUmodule modules[16]; /* never unloaded */
    static size_t count;
    CUfunction function;
    OK(cuModuleLoadData(&modules[count], image));
    OK(cuModuleGetFunction(&function, modules[count++], name));
    return function;
}

static CUfunction load(const char *name, const size_t *sizes, size_t count) {
    char *const image = sim_cubin(name, sizes, count, &(size_t){0});
    CUfunction function = load_image(image, name);
    free(image);
    return function;
}

/* A copy that ends where an unreadable page begins. */
static void *fenced(const void *value, size_t bytes) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), room = (bytes / page + 1) * page;
    char *const memory =
        mmap(NULL, room + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED && mprotect(memory + room, page, PROT_NONE) == 0);
    return memcpy(memory + room - bytes, value, bytes);
}

static void layouts(void) {
    static const void *large[900];
    large[899] = managed;
    void *values[] = {fenced("c", 1), fenced(&pinned, 8), fenced(large, sizeof large),
                      fenced((int[3]){0}, 12)};
    void **const arguments = fenced(values, sizeof values);
    CUfunction mixed = load("mixed", (size_t[]){1, 8, sizeof large, 12}, 4);
    launch_function(mixed, arguments);
    tell("mixed", pinned, managed);

    CUgraph graph;
    CUgraphExec executable;
    const CUDA_KERNEL_NODE_PARAMS node = {load("node", (size_t[]){1, 8}, 2), SHAPE,
                                          .kernelParams = arguments};
    OK(cuGraphCreate(&graph, 0));
    OK(cuGraphAddKernelNode(&(CUgraphNode){0}, graph, NULL, 0, &node));
    OK(cuGraphInstantiate(&executable, graph, 0));
    OK(cuGraphLaunch(executable, stream));
    OK(cuGraphExecDestroy(executable));
    OK(cuGraphDestroy(graph));
    tell("node", pinned, NULL);

    /* A pointer in memory is not followed. */
    *(char **)pinned = managed;
    launch_function(load("pointer", (size_t[]){8}, 1), arguments + 1);
    tell("pointer", pinned, NULL);
    launch_function(load("bare", NULL, 0), NULL);
    tell("bare", NULL, NULL);
    load("same", (size_t[]){8}, 1);
    launch_function(load("same", (size_t[]){8}, 1), arguments + 1);
    tell("same", pinned, NULL);
}

/* Each has one byte before a fence, so any guess at its size would crash. */
static void unknown(void) {
    void **const arguments = fenced(&(void *){fenced("c", 1)}, sizeof(void *));
    load("twice", (size_t[]){64}, 1);
    launch_function(load("twice", (size_t[]){1}, 1), arguments);
    load("shadowed", (size_t[]){64}, 1);
    launch_function(load_image("not a cubin", "shadowed"), arguments);
    launch_function(load_image("not a cubin", "unread"), arguments);
    launch_function(load("_Z7mangledc", (size_t[]){1}, 1), arguments);

    static const void *many[600];
    for (size_t i = 0; i < sizeof many / sizeof *many; i++)
        many[i] = pin(8);
    launch_function(load("_Z4many", (size_t[]){sizeof many}, 1), (void *[]){many});
}

/* The names that Kokkos's kernels have, for a functor F. */
#define KOKKOS(length, way) "_ZN6Kokkos4Impl" #length "cuda_parallel_launch_" #way "_memoryI1FEEv"

static void kokkos(void) {
    static const void *functor[5000];
    CUfunction local = load(KOKKOS(33, local), (size_t[]){504}, 1);
    CUfunction constant = load(KOKKOS(36, constant), NULL, 0);
    CUfunction global = load(KOKKOS(34, global), (size_t[]){8}, 1);
    functor[62] = managed + HEADER_BYTES;
    launch_function(local, (void *[]){functor});

    const size_t constant_bytes = 4096;
    functor[511] = pinned + HEADER_BYTES;
    functor[512] = pin(8); /* left from a larger functor */
    char *const staging = memcpy(pin(32 << 10), functor, 2 * constant_bytes);
    OK(cuMemcpyHtoDAsync((CUdeviceptr)device, staging, constant_bytes, stream));
    launch_function(constant, NULL);

    memset(functor, 0, sizeof functor);
    functor[4999] = pinned + HEADER_BYTES;
    void *const source = fenced(functor, sizeof functor);
    OK(cuMemcpyAsync((CUdeviceptr)device, (CUdeviceptr)source, sizeof functor, stream));
    launch_function(global, (void *[]){&device});
    tell("local", managed, NULL);
    tell("constant", managed, pinned);
    tell("global", pinned, NULL);

    /* None of these follows its functor's copy. */
    launch_function(constant, NULL);
    OK(cuMemcpyAsync((CUdeviceptr)device + 8, (CUdeviceptr)source, 512, stream));
    launch_function(global, (void *[]){&device});
    OK(cuMemcpyAsync((CUdeviceptr)device, (CUdeviceptr)source, 512, stream));
    launch_function(constant, NULL);
    OK(cuMemcpyAsync((CUdeviceptr)device, (CUdeviceptr)managed, 512, stream));
    launch_function(global, (void *[]){&device});
}

/* More sets than a thread has slots, twice over; or one set, with a scalar that changes. */
static void loop(size_t arrays, size_t launches) {
    char **const all = calloc(arrays, sizeof *all);
    for (size_t i = 0; i < arrays; i++)
        all[i] = pin(16 << i % 8);
    for (size_t i = 0; i < launches; i++) {
        launch(&take, (struct words){{all[i % arrays], managed, (void *)i}});
        if (i % 100 == 0)
            OK(cuStreamSynchronize(stream));
    }
    free(all);
}

int main(int count, char **arguments) {
    REQUIRE(count >= 2);
    managed = host_allocate();
    pinned = pin(MIB);
    OK(cudaMalloc((void **)&device, MIB));
    OK(cuStreamCreate(&stream, 0));
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"calls", calls},     {"graphs", graphs},   {"window", window},
                     {"layouts", layouts}, {"unknown", unknown}, {"kokkos", kokkos}};
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(arguments[1], scenarios[i].name) == 0)
            scenarios[i].run();
    }
    if (count == 4)
        loop(strtoul(arguments[2], NULL, 10), strtoul(arguments[3], NULL, 10));
    OK(cudaDeviceSynchronize());
}
