"""The cubin reader, on CUDA 12's nvcc and on every kernel of a library that NVIDIA ships."""

import re
from collections import Counter

import pytest
from cubins import ARCHITECTURES, assert_sizes_are_read, read_cubins
from harness import run
from real import REAL, includes

TOOLS = REAL / "cubins"


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_sizes_equal_sizeof_with_cuda_12(architecture, tmp_path):
    assert "release 12." in run(TOOLS / "bin/nvcc", "--version").stdout
    headers = [flag.replace("-isystem", "-I") for flag in includes("12.8")]
    assert_sizes_are_read(TOOLS / "bin/nvcc", architecture, tmp_path, *headers)


def test_every_kernel_of_curand_is_read_as_cuobjdump_reads_it(tmp_path):
    (library,) = TOOLS.glob("targets/*/lib/libcurand.so.10")
    run(TOOLS / "bin/cuobjdump", "--extract-elf", "all", library, cwd=tmp_path)
    cubins = sorted(tmp_path.glob("*.cubin"))
    kernels = read_cubins(*cubins)
    assert len(kernels) > 1000
    assert [name for name, layout in kernels if layout is None] == []

    entry = re.compile(r"Ordinal\s*: (\w+)\s+Offset\s*: (\w+)\s+Size\s*: (\w+)")
    for cubin in (path for path in cubins if path.name.endswith(".sm_90.cubin")):
        dumped = entry.findall(run(TOOLS / "bin/cuobjdump", "--dump-elf", cubin).stdout)
        ours = [(i, *place) for _, layout in read_cubins(cubin) for i, place in enumerate(layout)]
        assert Counter(ours) == Counter(tuple(int(n, 16) for n in each) for each in dumped)
