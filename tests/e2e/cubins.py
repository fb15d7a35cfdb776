"""Compiles tests/cubins/signatures.cu, and reads cubins with the collector's reader."""

import functools

from harness import BUILD, ROOT, run
from simulated import scratch_folder

SOURCE = ROOT / "tests/cubins/signatures.cu"
ARCHITECTURES = ("sm_80", "sm_90", "sm_100")


@functools.cache
def sizes_by_the_compiler():
    program = scratch_folder() / "sizes"
    run("c++", "-std=c++17", "-xc++", SOURCE, "-o", program)
    lines = map(str.split, run(program).stdout.splitlines())
    return {name: [int(size) for size in sizes] for name, *sizes in lines}


def read_cubins(*paths):
    """(name, [(offset, size), ...]) of each kernel, with None for what was not understood."""
    lines = map(str.split, run(BUILD / "tests/cubins/list", *paths).stdout.splitlines())
    return [
        (name, None if words == ["?"] else [tuple(map(int, word.split(":"))) for word in words])
        for name, *words in lines
    ]


def assert_sizes_are_read(nvcc, architecture, folder, *flags):
    cubin = folder / "signatures.cubin"
    run(nvcc, "-cubin", f"-arch={architecture}", *flags, SOURCE, "-o", cubin)
    read = {name: [size for _, size in parameters] for name, parameters in read_cubins(cubin)}
    assert read == sizes_by_the_compiler()
    return cubin
