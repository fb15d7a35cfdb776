#include "analyze/base/memory.h"
#include "analyze/base/units.h"
#include "analyze/symbols/cxx_name.h"
#include "analyze/symbols/frame_role.h"
#include "analyze/symbols/shorten.h"
#include "tests/unit/unit.h"

TEST(bare_names) {
    static const char *const cases[][2] = {
        {"main", "main"},
        {"cudaError cudaMallocManaged<float>(float**, unsigned long)", "cudaMallocManaged"},
        {"std::pair<int, int> a::B<c<d> >::f<e>(g<h>) const", "a::B::f"},
        {"(anonymous namespace)::step(int) [clone .cold]", "step"},
        {"operator new[](unsigned long)", "operator new[]"},
        {"bool operator< <T>(T, T)", "operator< "},
        {"solve(int)::{lambda(int)#1}::operator()(int) const", "solve::{lambda#1}::operator()"},
        {"void k<(int)64, (bool)0>(int, T1::type *)", "k"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer name = {0};
        buffer_add_bare_name(&name, cases[i][0]);
        assert_string_equal(name.data, cases[i][1]);
        buffer_finish(&name);
    }
}

TEST(short_names) {
    static const struct {
        const char *name;
        size_t width;
        const char *expected;
    } cases[] = {
        {"copy halo (x)", 20, "copy halo (x)"},
        {"solve(interior)", 20, "solve(interior)"},
        {"solve(int)", 20, "solve"},
        {"void ns::run<ns::Outer<ns::Inner<int> > >(int)", 60,
         "ns::run<ns::Outer<ns::Inner<int> > >"},
        {"void ns::run<ns::Outer<ns::Inner<int> > >(int)", 24, "run<Outer<Inner<int> > >"},
        {"void ns::run<ns::Outer<ns::Inner<int> > >(int)", 14, "run<Outer<…> >"},
        {"a_very_long_file_name.cc:88", 13, "a_very….cc:88"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer name = {0};
        buffer_add_short(&name, cases[i].name, cases[i].width);
        assert_string_equal(name.data, cases[i].expected);
        buffer_finish(&name);
    }
}

TEST(roles) {
    assert_int_equal(frame_role_of("cuMemAllocManaged", NULL, "/app"), FRAME_CUDA);
    assert_int_equal(frame_role_of("libcudart_static_4d8b33a", NULL, "/app"), FRAME_CUDA);
    assert_int_equal(frame_role_of(NULL, NULL, "/usr/lib/libcuda.so.580.65"), FRAME_CUDA);
    assert_int_equal(frame_role_of("cut_mesh(int)", "cut.cc", "/app"), FRAME_USER);
    assert_int_equal(frame_role_of("std::vector<int> build<Kokkos::Cuda>()", "a.cc", "/app"),
                     FRAME_USER);
    assert_int_equal(frame_role_of("execute", "/inc/Kokkos_Serial.hpp", "/app"), FRAME_LIBRARY);
    assert_int_equal(frame_role_of(NULL, NULL, "/mpi/mca_btl_vader.so"), FRAME_LIBRARY);
    assert_int_equal(frame_role_of(NULL, NULL, "/app/libaccel_solver.so"), FRAME_USER);
    assert_int_equal(frame_role_of("void ns::__wrapper__device_stub_each<F>(F&)", NULL, NULL),
                     FRAME_CUDA);
    assert_true(
        is_kernel_wrapper("void ns::each<F>(F)", "void ns::__wrapper__device_stub_each<F>(F&)"));
    assert_true(is_kernel_wrapper("ns::add(P)", "__device_stub__ZN2ns3addE1P(P&)"));
    assert_false(is_kernel_wrapper("main", "__device_stub__Z4eachIZ4mainEUliE_EvT_(F&)"));
    assert_true(is_kernel_wrapper("add(int, float*)", "__device_stub__Z3addiPf(int, float*)"));
    assert_false(is_kernel_wrapper("main", "__device_stub__Z3addiPf(int, float*)"));
}

TEST(figures) {
    assert_string_equal(bytes_text(1023).text, "1 KiB");
    assert_string_equal(bytes_text(18897856102).text, "17.6 GiB");
    assert_string_equal(duration_text(999999).text, "1 ms");
    assert_string_equal(count_text(211400).text, "211k");
    assert_string_equal(grouped_text(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(bare_names), cmocka_unit_test(short_names),
                                       cmocka_unit_test(roles), cmocka_unit_test(figures)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
