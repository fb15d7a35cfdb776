/* Modules. A sim_kernel gets one of its own at its first use, as under lazy loading. */
#include "tests/sim/driver/api.h"
#include "tests/sim/driver/cubin.h"
#include "tests/sim/sim.h"

#include <elf.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

struct function {
    struct sim_kernel kernel;
    struct function *next;
};

struct CUmod_st {
    uint32_t id;
    struct function *functions;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *loaded; /* a tsearch tree of sim_kernels, which own their names */
static _Atomic uint32_t last_module;

/* Takes the image, which is gone once the callback has returned. */
static uint32_t announce(CUcontext context, char *image, size_t bytes) {
    CUpti_ModuleResourceData module = {++last_module, bytes, image};
    sim_notify_about(CUPTI_CBID_RESOURCE_MODULE_LOADED, context, &module);
    explicit_bzero(image, bytes);
    free(image);
    return module.moduleId;
}

static int compare_kernels(const void *left, const void *right) {
    const struct sim_kernel *const a = left, *const b = right;
    if (a->argument_bytes != b->argument_bytes)
        return a->argument_bytes < b->argument_bytes ? -1 : 1;
    return strcmp(a->name, b->name);
}

/* The body of a function from a program's own image, whose code we cannot run. */
static void run_nothing(void *argument, size_t threads) {
    (void)argument, (void)threads;
}

static void load_lazily(CUcontext context, const struct sim_kernel *kernel) {
    pthread_mutex_lock(&lock);
    if (kernel->body != run_nothing && !tfind(kernel, &loaded, compare_kernels)) {
        struct sim_kernel *const copy = sim_checked(malloc(sizeof *copy));
        *copy =
            (struct sim_kernel){sim_checked(strdup(kernel->name)), NULL, kernel->argument_bytes};
        sim_checked(tsearch(copy, &loaded, compare_kernels));
        size_t bytes;
        char *const image =
            sim_cubin(kernel->name, &kernel->argument_bytes, kernel->argument_bytes > 0, &bytes);
        announce(context, image, bytes);
    }
    pthread_mutex_unlock(&lock);
}

static void *buffer_in(void **extra) {
    for (; extra && (uintptr_t)extra[0] != CU_LAUNCH_PARAM_END_AS_INT; extra += 2)
        if ((uintptr_t)extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT)
            return extra[1];
    return NULL;
}

CUresult sim_kernel_work(const struct sim_call *call, const CUDA_KERNEL_NODE_PARAMS *launch,
                         struct sim_work *work) {
    const struct sim_kernel *const kernel = (const struct sim_kernel *)launch->func;
    const size_t threads = (size_t)launch->gridDimX * launch->gridDimY * launch->gridDimZ *
                           launch->blockDimX * launch->blockDimY * launch->blockDimZ;
    if (!kernel || threads == 0 || (launch->kernelParams && launch->extra))
        return CUDA_ERROR_INVALID_VALUE;
    void *argument = NULL;
    if (kernel->argument_bytes) {
        argument = launch->kernelParams ? launch->kernelParams[0] : buffer_in(launch->extra);
        if (!argument)
            return CUDA_ERROR_INVALID_VALUE;
    }
    load_lazily(call->data.context, kernel);
    *work = (struct sim_work){
        .record = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                   .name = kernel->name,
                   .value = (uint64_t)launch->gridDimX * launch->gridDimY * launch->gridDimZ},
        .body = kernel->body,
        .threads = threads,
        .argument_bytes = kernel->argument_bytes,
        .argument = argument,
    };
    return CUDA_SUCCESS;
}

/* Anything but a cubin is taken for text, and is handed to the tool as it is. */
static size_t size_of_image(const void *image) {
    const Elf64_Ehdr *const header = image;
    if (strncmp(image, ELFMAG, SELFMAG) != 0)
        return strlen(image) + 1;
    const size_t sections = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
    const size_t segments = header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr);
    return sections > segments ? sections : segments;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    SIM_ENTER(cuModuleLoadData, module, image);
    if (!call.data.context)
        return sim_call_exit(&call, CUDA_ERROR_INVALID_CONTEXT);
    const size_t bytes = size_of_image(image);
    *module = sim_checked(calloc(1, sizeof **module));
    (*module)->id =
        announce(call.data.context, memcpy(sim_checked(malloc(bytes)), image, bytes), bytes);
    return sim_call_exit(&call, CUDA_SUCCESS);
}

CUresult cuModuleGetFunction(CUfunction *result, CUmodule module, const char *name) {
    SIM_ENTER(cuModuleGetFunction, result, module, name);
    struct function *const function = sim_checked(malloc(sizeof *function));
    *function = (struct function){{sim_checked(strdup(name)), run_nothing, 0}, module->functions};
    module->functions = function;
    *result = (CUfunction)&function->kernel;
    return sim_call_exit(&call, CUDA_SUCCESS);
}

/* Its functions stay, since records that are yet to be delivered point to their names. */
CUresult cuModuleUnload(CUmodule module) {
    SIM_ENTER(cuModuleUnload, module);
    sim_notify_about(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, call.data.context,
                     &(CUpti_ModuleResourceData){.moduleId = module->id});
    return sim_call_exit(&call, CUDA_SUCCESS);
}
