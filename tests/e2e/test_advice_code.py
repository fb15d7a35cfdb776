"""Advice is in the program's own language, and its code compiles. tests/real adds CUDA 12."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import SANITIZED, report, run
from logs import BASE, KIB, MIB, MS, US, Log
from programs import remedy_ids
from snippets import COMPILERS, KOKKOS, assert_compile, printed, source_of

CUDA = Path(os.environ.get("CUDA_HOME", ""))
INCLUDES = os.environ.get("CUDA_CPPFLAGS", f"-isystem{CUDA}/include").split()
needs_kokkos = pytest.mark.skipif(
    not Path(KOKKOS, "Kokkos_Core.hpp").exists(), reason="Kokkos is not installed"
)
only_compiles = pytest.mark.skipif(SANITIZED, reason="the sanitizers would not see the compiler")
VIEW_INIT = "Kokkos::View::initialization [rho]"


@only_compiles
@pytest.mark.parametrize(
    "dialect", ["c", "c++", "unknown", pytest.param("kokkos", marks=needs_kokkos)]
)
def test_all_code_compiles_for_cuda_13(dialect):
    assert_compile(dialect, 13, INCLUDES)


@only_compiles
@pytest.mark.skipif(not shutil.which(CUDA / "bin/nvcc"), reason="nvcc is not installed")
def test_nvcc_takes_it_too(tmp_path):
    codes = [code for d in ("c++", "unknown") for major in (0, 13) for code in printed()[d, major]]
    (tmp_path / "all.cu").write_text(source_of("c++", codes))
    run(CUDA / "bin/nvcc", "-c", "all.cu", cwd=tmp_path)


def test_a_pair_of_prefetches_says_where_each_goes():
    pairs = [code for code in printed()["c++", 13] if "TypeHost" in code and "TypeDevice" in code]
    pairs = [code for code in pairs if "cudaMemPrefetchAsync" in code]
    assert pairs
    for code in pairs:
        assert re.search(r"before the kernel \*/\ncudaMemPrefetchAsync.*TypeDevice", code)
        assert re.search(r"before the host's code \*/\ncudaMemPrefetchAsync.*TypeHost", code)


def test_code_that_zeroes_a_view_belongs_at_its_construction():
    codes = printed()["kokkos", 13]
    pairs = [code for code in codes if "deep_copy" in code and "TypeHost" in code]
    assert pairs
    for code in pairs:
        assert "right after constructing it" in code and "before the kernel" not in code


def test_other_languages_get_no_code():
    assert {dialect for dialect, _ in printed()} == {*COMPILERS, "shell"}


def first_touched(frames=(), properties=(), kernel="clear", is_view=False):
    log = Log()
    for key, value in dict(properties).items():
        log.add(0, "property", key=key, value=value)
    log.allocate(0, BASE, 2 * MIB, stack=log.stack(*frames))
    if is_view:
        log.add(1, "piece", address=BASE, bytes=2 * MIB - 128, name=log.string("rho"))
    log.kernel(MS, MS, 2 * MS, kernel)
    log.gpu_fault(MS + US, 500 * US, BASE)
    return log


def advice_of(log, tmp_path):
    return report(log.save(tmp_path))["findings"][0]["advice"]


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        ([("main", "a.c", 3)], "bytes, (struct cudaMemLocation){.type = cudaMem"),
        ([("main", "a.c", 3), ("make", "a.h", 9)], "bytes, (struct cudaMemLocation){"),
        ([("main", "a.cu", 3)], "bytes, {cudaMemLocationTypeDevice"),
        ([("main", "a.c", 3), ("make", "b.cpp", 9)], "bytes, {cudaMemLocationTypeDevice"),
        ([("solve", "a.F90", 3)], "from the cudafor module"),
        ([("main", "a.rs", 3)], "that launch (cudaMemPrefetchAsync)."),
        ([("train", "a.py", 3)], "your CUDA package"),
    ],
)
def test_the_language_is_that_of_the_allocating_code(frames, expected, tmp_path):
    assert expected in advice_of(first_touched(frames, {"cuda.version": "13.0"}), tmp_path)


@pytest.mark.parametrize(("driver", "forms"), [("12.2", 1), ("13.0", 2), (None, 2)])
def test_a_driver_that_runs_either_cuda_gets_both_forms(driver, forms, tmp_path):
    advice = advice_of(
        first_touched(properties={"driver.cuda": driver} if driver else {}), tmp_path
    )
    assert advice.count("cudaMemPrefetchAsync(") == forms and "device, stream);" in advice
    assert ("#if CUDART_VERSION >= 13000" in advice) == (forms == 2)


def test_a_view_is_prefetched_through_its_data(tmp_path):
    advice = advice_of(first_touched(is_view=True), tmp_path)
    assert "(view.data(), " in advice and "ptr" not in advice and "WithoutInit" not in advice


@needs_kokkos
def test_a_view_that_faults_in_its_constructor_is_made_without_initializing(tmp_path):
    words, code = advice_of(first_touched(kernel=VIEW_INIT, is_view=True), tmp_path).split("\n", 1)
    assert code.index("cudaMemPrefetchAsync") < code.index("Kokkos::deep_copy"), (
        "the zeros are kept"
    )
    construct = re.search(r"Kokkos::view_alloc\(.*?\)", words)[0]
    whole = f"std::string label; view = decltype(view)({construct}, 9);\n{code}\n"
    run(
        *COMPILERS["kokkos"][0], "-fsyntax-only", *INCLUDES, "-", input=source_of("kokkos", [whole])
    )


def test_a_churned_view_is_hoisted(tmp_path):
    log = Log()
    for step in range(1, 14):
        log.allocate(step * MS, BASE, MIB)
        log.add(step * MS + 1, "piece", address=BASE, bytes=MIB - 128, name=log.string("flux"))
        log.free(step * MS + 2, BASE)
    (finding,) = report(log.save(tmp_path))["findings"]
    assert remedy_ids(finding)[0] == "hoist" and "hoist the View" in finding["advice"]


def test_a_view_that_mpi_touches_gets_a_memory_space(tmp_path):
    log = Log()
    log.allocate(0, BASE, 512 * KIB)
    log.add(1, "piece", address=BASE, bytes=512 * KIB - 128, name=log.string("halo"))
    log.bounce(
        MS, BASE, 512 * KIB, 4, stack=log.stack(("swap", "a.cpp", 2), ("PMPI_Isend", None, 0))
    )
    advice = advice_of(log, tmp_path)
    assert "Kokkos::SharedHostPinnedSpace" in advice and "Kokkos::CudaSpace" in advice
    assert "cudaMallocHost" not in advice
