#include "analyze/base/memory.h"
#include "analyze/base/units.h"
#include "analyze/symbols/cxx_name.h"
#include "analyze/symbols/demangle.h"
#include "analyze/symbols/frame_role.h"
#include "analyze/symbols/shorten.h"
#include "analyze/symbols/variable.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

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

TEST(frames_of_other_peoples_allocators) {
    static const char *const frames[][3] = {
        {"_Alloc_vtable::_Alloc",
         "/env/librmm/include/rapids/cuda/__memory_resource/resource_ref.h", NULL},
        {"cuda::mr::__4::_Alloc_base<int>::allocate_async(unsigned long)", NULL, NULL},
        {"amrex::CArena::alloc(unsigned long)", NULL, NULL},
        {"define", "Src/Base/AMReX_BaseFab.H", NULL},
        {"_PyEval_EvalFrameDefault", "Python/ceval.c", "/usr/bin/python3.11"},
        {"alloc", "/venv/lib/python3.12/site-packages/cupy/cuda/memory.py", NULL},
        {"_call_with_frames_removed", "<frozen importlib._bootstrap>", NULL},
        {"alloc::raw_vec::finish_grow", NULL, NULL},
        {"call_once", "library/core/src/ops/function.rs", NULL},
        {"grow", "/rustc/90b35a62/library/alloc/src/alloc.rs", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(frames); i++)
        assert_int_equal(frame_role_of(frames[i][0], frames[i][1], frames[i][2]), FRAME_LIBRARY);
    assert_int_equal(frame_role_of("core::Mesh::build()", "core/mesh.cc", "/app/python_like"),
                     FRAME_USER);
    assert_int_equal(frame_role_of("step", "/home/python3/train.py", NULL), FRAME_USER);
}

TEST(rust_names) {
    static const char *const cases[][2] = {
        {"_ZN6solver4Grid3new17h0123456789abcdefE", "solver::Grid::new"},
        {"_ZN5alloc3vec12Vec$LT$T$GT$4push17hfedcba9876543210E", "alloc::vec::Vec<T>::push"},
        {"_RNvCs1234_6solver4step", "solver::step"},
        {"_ZN6solver4stepEi", "solver::step(int)"},
        {"_Read", "_Read"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *const name = demangle(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
        free(name);
    }
}

TEST(variables) {
    static const char *const cases[][2] = {
        {"cudaMallocManaged(&field, n);", "field"},
        {"CHECK(cudaMallocManaged((void **)&mesh->x[i], n, 1));", "mesh->x[i]"},
        {"cudaMallocManaged(reinterpret_cast<void **>(&grid.u), n);", "grid.u"},
        {"posix_memalign((void**)&block, 64, n);", "block"},
        {"float *const errors = get_floats(n); // x = malloc(1)", "errors"},
        {"self->rho = (double *)xmalloc(n * sizeof *p);", "self->rho"},
        {"Kokkos::View<double **, Space> rho(\"rho\", n, m);", "rho"},
        {"float *a = get(n), *b = get(n);", NULL},
        {"in = (float *)aligned_alloc(64, n); check(cudaMalloc(&w, n));", NULL},
        {"auto v = make_vector(n);", NULL},
        {"*out = get(n);", NULL},
        {"return allocate(n);", NULL},
        {"// cudaMallocManaged(&field, n);", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        bool is_view;
        char *const variable = allocated_variable(cases[i][0], &is_view);
        assert_string_equal(variable ? variable : "(none)", cases[i][1] ? cases[i][1] : "(none)");
        assert_true(!variable || is_view == (*cases[i][0] == 'K'));
        free(variable);
    }
}

TEST(figures) {
    assert_string_equal(bytes_text(1023).text, "1 KiB");
    assert_string_equal(bytes_text(18897856102).text, "17.6 GiB");
    assert_string_equal(duration_text(999999).text, "1 ms");
    assert_string_equal(count_text(211400).text, "211k");
    assert_string_equal(grouped_text(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bare_names), cmocka_unit_test(short_names),
        cmocka_unit_test(roles),      cmocka_unit_test(frames_of_other_peoples_allocators),
        cmocka_unit_test(rust_names), cmocka_unit_test(variables),
        cmocka_unit_test(figures)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
