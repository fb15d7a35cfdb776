// The real Kokkos: Views, regions, kernels, a deep copy, sections and metadata.
#include <Kokkos_Core.hpp>
#include <cstdio>
#include <impl/Kokkos_Profiling.hpp>

static int fences;

// Takes the place of the library's, to count what the tools ask for.
void Kokkos::fence() {
    fences++;
}

static void compute() {
    const Kokkos::View<double *> a("a", 1000), b("b", 1000);
    const int fences_before = fences;
    Kokkos::Profiling::pushRegion("solve");
    Kokkos::parallel_for("fill", 1000, [=](int i) { a(i) = i; });
    Kokkos::Profiling::popRegion();
    std::printf("fenced: %d\n", fences > fences_before);
    double sum = 0;
    Kokkos::parallel_reduce(
        "sum", 1000, [=](int i, double &part) { part += a(i); }, sum);
    Kokkos::parallel_scan("scan", 1000, [=](int i, double &part, bool) { part += a(i); });
    Kokkos::deep_copy(b, a);
    std::printf("sum: %.0f\n", sum);
} // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): Views count their references

int main(int count, char **arguments) {
    Kokkos::initialize(count, arguments);
    Kokkos::Tools::declareMetadata("mesh", "10 x 10");
    uint32_t first = 0, second = 0;
    Kokkos::Profiling::createProfileSection("first", &first);
    Kokkos::Profiling::createProfileSection("second", &second);
    Kokkos::Profiling::startSection(first);
    Kokkos::Profiling::startSection(second);
    Kokkos::Profiling::stopSection(first);
    Kokkos::Profiling::stopSection(second);
    Kokkos::Profiling::destroyProfileSection(first);
    Kokkos::Profiling::destroyProfileSection(second);
    Kokkos::Profiling::markEvent("event");
    compute();
    Kokkos::finalize();
}
