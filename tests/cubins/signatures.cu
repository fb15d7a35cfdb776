/* Kernels with a spread of signatures. Built without nvcc, it prints the compiler's own sizeof of
 * each kernel's parameters instead. */
#include <cstddef>
#include <cstdio>

struct Padded {
    char c;
    double *p;
    short s;
};
struct Odd {
    char c[3];
};
struct alignas(16) Aligned {
    float x[8];
};
struct Empty {};
template <size_t N> struct Bytes { void *p[N / 8]; };

#ifndef __CUDACC__
template <class... T> int print(const char *name) {
    std::printf("%s", name);
    (std::printf(" %zu", sizeof(T)), ...);
    return std::puts("");
}
#define KERNEL(name, ...) static const int name = print<__VA_ARGS__>(#name);
int main() {}
#else
#define KERNEL(name, ...) \
    extern "C" __global__ void name(__VA_ARGS__) {}
#endif

KERNEL(none)
KERNEL(pointer, float *)
KERNEL(scalars, char, short, int, long, float, double, bool)
KERNEL(mixed, char, float *, Padded, int, const double *, Odd, size_t)
KERNEL(aligned, char, Aligned, Empty, void *)
KERNEL(functor, Bytes<504>)
KERNEL(full, Bytes<4088>, void *)
KERNEL(over_4_kib, int, Bytes<7200>, float *)
KERNEL(over_16_kib, Bytes<20000>, char, void *)
KERNEL(largest, Bytes<32760>, int)
