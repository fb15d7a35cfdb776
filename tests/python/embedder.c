/* Usage: embedder LIBPYTHON CODE. Starts CUDA, and only then loads Python to run the code. */
#include <cuda_runtime_api.h>
#include <dlfcn.h>

static void allocate(size_t bytes) {
    void *data;
    cudaMallocManaged(&data, bytes, cudaMemAttachGlobal);
}

int main(int count, char **arguments) {
    allocate(1);
    void *const python = count == 3 ? dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    if (!python)
        return 2;
    void (*const initialize)(void) = dlsym(python, "Py_Initialize");
    int (*const run)(const char *) = dlsym(python, "PyRun_SimpleString");
    void (*const finalize)(void) = dlsym(python, "Py_Finalize");
    allocate(2);
    initialize();
    allocate(3);
    const int result = run(arguments[2]); /* into Python */
    finalize();
    allocate(4);
    dlclose(python);
    allocate(5);
    return result != 0;
}
