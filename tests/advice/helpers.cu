/* Unnamed arrays behind allocation helpers. The argument picks a shape; tests find the lines by
 * their comments. */
#include "workloads/arrays.h"

#include <string>

#define CALLED __attribute__((noinline))

/* Keeps a call from becoming a jump, which leaves no frame. */
template <class T> static inline T kept(T value) {
    asm volatile("" : : "g"(value) : "memory");
    return value;
}

CALLED static float *get_floats(size_t count) {
    float *data = nullptr;
    check(cudaMallocManaged(&data, count * sizeof(float))); // the site
    return data;
}

CALLED static float *get_vector(size_t count) {
    return kept(get_floats(count)); // in get_vector
}

CALLED static float *get_matrix(size_t side) {
    return kept(get_floats(side * side)); // in get_matrix
}

constexpr size_t COUNT = 512 * KiB;

static void sweep(float *data, size_t count) {
    LAUNCH(fill, count, nullptr, count, data, 1.0F);
    check(cudaDeviceSynchronize());
}

static void pair() {
    float *const mesh = get_floats(4 * COUNT); // mesh
    float *const errors = get_floats(COUNT);   // errors
    fill_on_host(4 * COUNT, mesh, 0);
    for (int step = 0; step < 6; step++) {
        LAUNCH(increment, 4 * COUNT, nullptr, 4 * COUNT, mesh);
        sweep(errors, COUNT);
        verify_on_host(COUNT, errors, 1);
    }
}

static void deep() {
    float *const arrays[] = {
        get_vector(COUNT), // first vector
        get_vector(COUNT), // second vector
        get_matrix(1024),  // first matrix
        get_matrix(1024),  // second matrix
    };
    for (float *const array : arrays)
        sweep(array, COUNT);
}

static void one_line() {
    float *const left = get_floats(COUNT), *const right = get_floats(COUNT); // two calls
    sweep(left, COUNT);
    sweep(right, COUNT / 2);
}

CALLED static void smooth(bool prefetches) {
    float *const old_values = get_floats(COUNT); // old values
    float *const new_values = get_floats(COUNT); // new values
    for (float *const values : {old_values, new_values}) {
        if (prefetches)
            PREFETCH(values, COUNT * sizeof(float), 0, nullptr);
        sweep(values, COUNT);
    }
    check(cudaFree(old_values));
    check(cudaFree(new_values));
}

CALLED static void own_scratch() {
    float *scratch = nullptr;
    check(cudaMallocManaged(&scratch, COUNT * sizeof(float))); // own scratch
    sweep(scratch, COUNT);
    check(cudaFree(scratch));
}

/* Reaches its callee by 2^depth call paths. */
CALLED static void by_many_paths(int depth, bool prefetches) {
    if (depth == 0) {
        smooth(prefetches);
        own_scratch();
        kept(0);
        return;
    }
    by_many_paths(depth - 1, prefetches);
    by_many_paths(depth - 1, prefetches);
    kept(0);
}

int main(int argc, char **argv) {
    const std::string shape = argc > 1 ? argv[1] : "";
    if (shape == "pair")
        pair();
    else if (shape == "deep")
        deep();
    else if (shape == "one-line")
        one_line();
    else if (shape == "paths" || shape == "prefetched-paths")
        by_many_paths(4, shape != "paths");
    else
        require(false, "give a shape");
}
